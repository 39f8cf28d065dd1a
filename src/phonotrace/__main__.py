from phonotrace.cli import console

console()
