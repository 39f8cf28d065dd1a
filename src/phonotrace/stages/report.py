from phonotrace.stages.work import Work


def run(work: Work) -> None:
    pass
