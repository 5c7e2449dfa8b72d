"""An R session, as Rock keeps one for each login."""

import subprocess
import tempfile
from pathlib import Path

# Each line names a file of code, and is answered once that file holds the value or the error.
LOOP = """
input <- file("stdin", "r")
while (length(path <- readLines(input, 1)) > 0) {
  value <- try(eval(parse(path, keep.source = FALSE), globalenv()), silent = TRUE)
  failed <- inherits(value, "try-error")
  writeBin(if (failed) charToRaw(value) else serialize(value, NULL), path)
  cat(if (failed) "failed" else "done", fill = TRUE)
  flush(stdout())
}
"""


class EvaluationError(Exception):
    pass


class Session:
    def __init__(self, options: dict[str, str]) -> None:
        """The options are pasted into R code, as both servers do."""
        self.process = subprocess.Popen(
            ["Rscript", "--default-packages=methods", "-e", LOOP.strip()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        for name, value in options.items():
            self.evaluate(f"options({name} = {value})")

    def evaluate(self, code: str) -> bytes:
        """The value, as R serializes it."""
        assert self.process.stdin and self.process.stdout
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "exchange")
            path.write_text(code + "\n")
            print(path, file=self.process.stdin, flush=True)
            outcome = self.process.stdout.readline().strip()
            if outcome != "done":
                raise EvaluationError(path.read_text() if outcome == "failed" else "the R session ended")
            return path.read_bytes()

    def close(self) -> None:
        self.process.communicate()
