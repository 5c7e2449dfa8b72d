# Times the demo study from R against `weft run`, with the installed package: Rscript clients/r/bench.R
library(weft)

# New homes each time, since a stored release would only be replayed.
seconds <- function(run) {
  demo <- weft_example()
  system.time(run(demo))[["elapsed"]]
}
from_r <- function(demo) weft_run(demo$charter, demo$study, demo$sites)
from_cli <- function(demo) {
  homes <- paste0("--local=", names(demo$sites), "=", demo$sites)
  processx::run(weft_binary(), c("run", demo$charter, demo$study, homes))
}

# Taking turns keeps a change in the machine's load from favouring one side.
times <- apply(replicate(3, c(seconds(from_r), seconds(from_cli))), 1, median)
cat(sprintf("R %.2f s, weft run %.2f s, ratio %.2f\n", times[1], times[2], times[1] / times[2]))
