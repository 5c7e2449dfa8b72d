# The analyst's commands.

weft_plan <- function(charter, study, max_bytes = NULL) {
  files <- c(as_file(charter, "charter"), as_file(study, "study"))
  described("plan", list(`max-bytes` = to_json(limit_bytes(max_bytes))), files, tables = "margins")
}

weft_run <- function(charter, study, sites, out = NULL, max_bytes = NULL, progress = interactive()) {
  charter <- as_file(charter, "charter")
  study <- as_file(study, "study")
  # A bad path must be found before any budget is spent.
  if (!is.null(out)) check_writable(out)
  plan <- from_json(cli("plan", list(format = "json"), c(charter, study)))
  if (is.null(plan[["study"]])) refuse("bad_request", "`study` is not a study; a program runs with weft_compute()")
  results <- relay(sites, to_json(plan[["study"]]), plan[["charter"]], max_bytes, progress)
  release <- as.list(results[[1]])
  report <- weft_report(charter, release)
  if (!identical(sort_keys(release$content$study), sort_keys(plan[["study"]]))) {
    refuse("job_mismatch", "the release answers another study")
  }
  if (!is.null(out)) save_text(report$release, out)
  report
}

sort_keys <- function(x) {
  if (!is.list(x)) return(x)
  lapply(if (is.null(names(x))) x else x[order(names(x))], sort_keys)
}

weft_verify <- function(charter, release) {
  files <- c(as_file(charter, "charter"), as_file(release, "release"))
  cli("verify", operands = files)
  TRUE
}

weft_report <- function(charter, release, format = NULL) {
  files <- c(as_file(charter, "charter"), as_file(release, "release"))
  if (!is.null(format)) {
    format <- check_choice(format, "format", c("text", "json", "csv", "html"))
    return(as.vector(cli("report", list(format = format), files)))
  }
  report <- from_json(cli("report", list(format = "json"), files))
  new_report(report, utf8(rawToChar(readBin(files[2], "raw", file.size(files[2]))), "the release"))
}
