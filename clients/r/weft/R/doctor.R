# What would stop a home or a connection from serving a study.

weft_doctor <- function(home = NULL, charter = NULL, sites = NULL) {
  if (is.null(home) == is.null(charter) || is.null(charter) != is.null(sites)) {
    refuse("bad_request", "give either a `home`, or a `charter` and its `sites`")
  }
  if (is.null(home)) {
    charter <- as_file(charter, "charter")
    text <- relay("doctor", sites, max_bytes = NULL, progress = FALSE, operands = charter)
  } else {
    text <- cli_finding("doctor", at_home(home, format = "json"))
  }
  diagnosis <- from_json(text)
  findings <- as_frame(diagnosis$findings)[c("site", "check", "status", "message", "mend")]
  findings[] <- lapply(findings, as.character)
  list(healthy = diagnosis$healthy, findings = findings)
}
