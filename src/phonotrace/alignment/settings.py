from dataclasses import dataclass

from phonotrace.settings import Settings


@dataclass(kw_only=True, eq=False)
class AlignerSettings(Settings):
    pass


@dataclass(kw_only=True, eq=False)
class DecoderSettings(Settings):
    pass
