# What would stop a home or a connection from serving a study.

weft_doctor <- function(home = NULL, charter = NULL, sites = NULL) {
  if (is.null(home) == is.null(charter) || is.null(charter) != is.null(sites)) {
    refuse("bad_request", "give either a `home`, or a `charter` and its `sites`")
  }
  if (is.null(home)) {
    charter <- as_file(charter, "charter")
    text <- relay("doctor", sites, max_bytes = NULL, progress = FALSE, operands = charter)
  } else {
    done <- run_to_end(command_line("doctor", at_home(home, format = "json")))
    # A problem is a finding like any other, though it sets the exit status.
    if (!nzchar(done$stdout)) refuse_ended("doctor", done$status, done$stderr)
    text <- done$stdout
  }
  diagnosis <- from_json(text)
  findings <- as_frame(diagnosis$findings)[c("site", "check", "status", "message", "mend")]
  findings[] <- lapply(findings, as.character)
  list(healthy = diagnosis$healthy, findings = findings)
}
