# The commands of a site's custodian.

optional_string <- function(text, what) if (!is.null(text)) check_string(text, what)

weft_init <- function(home, name, key_command = NULL) {
  key_command <- optional_string(key_command, "key_command")
  trimws(as.vector(cli("init", at_home(home, name = check_string(name, "name"), `key-command` = key_command))))
}

weft_adopt <- function(home, charter) {
  charter <- as_file(charter, "charter")
  tell(cli("adopt", at_home(home), charter))
}

adopted_charter <- function(home) from_json(cli("status", at_home(home, charter = TRUE)))

weft_status <- function(home) described("status", at_home(home), tables = c("releases", "unfinished"))

weft_approve <- function(home, study = NULL, dry_run = FALSE, revoke = FALSE, link = FALSE, pending = NULL) {
  if (sum(!is.null(study), check_flag(link, "link"), !is.null(pending)) != 1) {
    refuse("bad_request", "give either a `study`, `link = TRUE` or the id of a `pending` one")
  }
  study <- if (!is.null(study)) as_file(study, "study")
  options <- at_home(home, `dry-run` = check_flag(dry_run, "dry_run"), revoke = check_flag(revoke, "revoke"))
  tell(cli("approve", c(options, link = link, pending = optional_string(pending, "pending")), study))
}

weft_policy <- function(home, approval) {
  tell(cli("policy", at_home(home, approval = check_choice(approval, "approval", c("required", "none")))))
}

weft_pause <- function(home) tell(cli("pause", at_home(home)))

weft_resume <- function(home) tell(cli("resume", at_home(home)))

weft_cancel <- function(home) tell(cli("cancel", at_home(home)))

weft_log <- function(home, out = NULL) {
  text <- cli("log", at_home(home, format = "json"))
  if (!is.null(out)) cli("save", operands = as_path(out, "out"), input = charToRaw(text))
  entries <- as_frame(lapply(from_json(text)$entries, `[[`, "entry"))
  entries[union(c("seq", "time", "event"), setdiff(names(entries), "previous"))]
}

weft_audit <- function(charter, log) {
  charter <- as_file(charter, "charter")
  cli("audit", operands = c(charter, as_path(log, "log")))
  TRUE
}

weft_export <- function(home, id, out, charter = FALSE) {
  options <- at_home(home, out = as_path(out, "out"), charter = check_flag(charter, "charter"))
  cli("export", options, check_string(id, "id"))
  invisible(out)
}

weft_backup <- function(home, file, recipients = NULL) {
  tell(cli("backup", at_home(home, recipient = as_words(recipients, "recipients")), as_path(file, "file")))
}

weft_restore <- function(home, file, identity = NULL, key_command = NULL) {
  identity <- if (!is.null(identity)) as_path(identity, "identity")
  options <- at_home(home, identity = identity, `key-command` = optional_string(key_command, "key_command"))
  tell(cli("restore", options, as_path(file, "file")))
}

weft_anchor <- function(home, command = NULL, catch_up = FALSE, remove = FALSE, lost = FALSE) {
  command <- optional_string(command, "command")
  options <- at_home(home, set = command, `catch-up` = check_flag(catch_up, "catch_up"))
  tell(cli("anchor", c(options, remove = check_flag(remove, "remove"), lost = check_flag(lost, "lost"))))
}

weft_rotate <- function(home) {
  key <- cli("rotate", at_home(home))
  tell(key)
  invisible(trimws(as.vector(key)))
}

weft_seal <- function(home, command = NULL, remove = FALSE) {
  tell(cli("seal", at_home(home, set = optional_string(command, "command"), remove = check_flag(remove, "remove"))))
}

weft_disclose <- function(home, folder, recipients = NULL) {
  tell(cli("disclose", at_home(home, recipient = as_words(recipients, "recipients")), as_path(folder, "folder")))
}

weft_replay <- function(charter, folder, identity = NULL) {
  charter <- as_file(charter, "charter")
  options <- list(identity = if (!is.null(identity)) as_path(identity, "identity"), format = "json")
  sites <- from_json(cli_finding("replay", options, c(charter, as_path(folder, "folder"))))$sites
  lapply(sites, function(site) {
    list(conduct = site$conduct, snapshots = as_frame(site$snapshots), sessions = as_frame(site$sessions))
  })
}
