# The analyst's commands.

weft_plan <- function(charter, study, max_bytes = NULL, patients = NULL, error = NULL, home = NULL, data = NULL,
                      assume = NULL, dates = NULL) {
  files <- c(as_file(charter, "charter"), as_file(study, "study"))
  options <- c(patient_options(data, patients, assume, dates), `max-bytes` = to_json(limit_bytes(max_bytes)))
  if (!is.null(error)) {
    if (!is_string(names(error))) refuse("bad_request", "`error` must be one term and its margin, as in c(n = 10)")
    options$error <- paste0(names(error), "=", as_numbers(error[[1]], "error"))
  }
  if (!is.null(home)) options$home <- as_path(home, "home")
  with_patients(data, function(input) described("plan", options, files, tables = "margins", input))
}

weft_link <- function(charter, sites, max_bytes = NULL, progress = interactive(), among = NULL, analyst = NULL) {
  charter <- as_file(charter, "charter")
  options <- c(among_option(among), analyst_option(analyst))
  overlap_frame(from_json(relay("link", sites, max_bytes, progress, options, charter))$overlaps)
}

weft_allowance <- function(charter, sites, among = NULL, analyst = NULL) {
  charter <- as_file(charter, "charter")
  options <- c(among_option(among), analyst_option(analyst))
  told <- as_frame(from_json(relay("allowance", sites, max_bytes = NULL, progress = FALSE, options, charter))$sites)
  figures <- setdiff(names(told), c("site", "analyst"))
  cbind(told[c("site", "analyst")], lapply(told[figures], as.numeric))
}

among_option <- function(among) list(sites = if (!is.null(among)) paste(among, collapse = ","))

analyst_option <- function(analyst) list(analyst = if (!is.null(analyst)) as_path(analyst, "analyst"))

weft_run <- function(charter, study, sites, out = NULL, max_bytes = NULL, progress = interactive(), analyst = NULL) {
  charter <- as_file(charter, "charter")
  study <- as_file(study, "study")
  options <- c(list(out = if (!is.null(out)) as_path(out, "out")), analyst_option(analyst))
  release <- relay("study", sites, max_bytes, progress, options, c(charter, study))
  release <- text_file(release, "release")
  weft_report(charter, release)
}

weft_verify <- function(charter, release) {
  files <- c(as_file(charter, "charter"), as_file(release, "release"))
  cli("verify", operands = files)
  TRUE
}

weft_report <- function(charter, release, format = NULL, exposure = NULL, outcome = NULL, standard = NULL,
                        reference_risks = NULL, quantiles = NULL, ridge = NULL, lasso = NULL, level = NULL, ...) {
  options <- report_options(list(
    exposure = exposure, outcome = outcome, standard = standard, reference_risks = reference_risks,
    quantiles = quantiles, ridge = ridge, lasso = lasso, level = level, ...
  ))
  files <- c(as_file(charter, "charter"), as_file(release, "release"))
  if (!is.null(format)) {
    format <- check_choice(format, "format", c("text", "json", "csv", "html"))
    return(as.vector(cli("report", c(options, format = format), files)))
  }
  report <- from_json(cli("report", c(options, format = "json"), files))
  new_report(report, read_release(files[2]))
}

# From R's arguments to the options of `weft report`.
report_options <- function(arguments) {
  numbers <- c("standard", "reference_risks", "quantiles", "ridge", "lasso", "statistic")
  requests <- c("test", "contrast", "compare", "effect", "at", "curves")
  known <- c("level", "exposure", "outcome", numbers, requests)
  if (sum(names(arguments) %in% known) < length(arguments)) {
    refuse("bad_request", "the options of a report go by name, and are ", toString(known))
  }
  arguments <- Filter(Negate(is.null), arguments)
  options <- Map(function(value, name) {
    if (name == "level") return(as_level(value))
    if (name %in% numbers) return(as_numbers(value, name))
    as_words(if (name %in% requests) value else check_string(value, name), name)
  }, arguments, names(arguments))
  stats::setNames(options, chartr("_", "-", names(options)))
}

read_release <- function(path) utf8(rawToChar(read_bytes(path)), "the release")
