# Runs one command of the binary.

# Values are joined to their options and operands follow "--", so no text is ever read as an option.
command_line <- function(command, options = list(), operands = NULL) {
  flags <- Map(function(name, value) {
    if (is.character(value)) paste0("--", name, "=", value) else if (isTRUE(value)) paste0("--", name)
  }, names(options), options)
  c(weft_binary(), command, unlist(flags, use.names = FALSE), if (length(operands) > 0) c("--", operands))
}

cli <- function(command, options = list(), operands = NULL, input = raw()) {
  line <- command_line(command, options, operands)
  done <- run_to_end(line, input)
  if (done$status == 0) return(structure(done$stdout, said = trimws(done$stderr)))
  coded <- regmatches(done$stderr, regexec("(^|\n)weft: ([a-z_]+): (.*)", done$stderr))[[1]]
  if (length(coded) > 0) refuse(coded[3], trimws(coded[4]))
  if (done$status == 2) refuse("bad_request", trimws(done$stderr))
  refuse("no_response", "`weft ", command, "` ended with status ", done$status, ". ", trimws(done$stderr))
}

as_path <- function(path, what) {
  if (check_string(path, what) == "-") "./-" else path.expand(path)
}

at_home <- function(home, ...) list(home = as_path(home, "home"), ...)

# A path as it is, or a list as a JSON file that lasts until the caller returns. Only public documents come here.
as_file <- function(document, what, frame = parent.frame()) {
  if (!is.list(document)) return(as_path(document, what))
  text <- if (inherits(document, c("weft_report", "weft_fit"))) document$release else to_json(document)
  path <- tempfile(what, fileext = ".json")
  do.call(on.exit, list(call("unlink", path), add = TRUE), envir = frame)
  writeBin(charToRaw(text), path)
  path
}

read_bytes <- function(path) readBin(path, "raw", file.size(path))

# The binary takes a list of numbers as one word.
as_numbers <- function(x, what) {
  if (is.null(x)) return(NULL)
  if (!is.numeric(x) || length(x) == 0 || !all(is.finite(x))) refuse("bad_request", "`", what, "` must be numbers")
  paste(as_text(x, what), collapse = ",")
}

tell <- function(text) {
  lines <- c(trimws(text), attr(text, "said"))
  if (any(nzchar(lines))) message(paste(lines[nzchar(lines)], collapse = "\n"))
  invisible(as.vector(text))
}

# A command's JSON as a list that prints in the binary's own words.
described <- function(command, options, operands = NULL, tables) {
  value <- from_json(cli(command, c(options, format = "json"), operands))
  tables <- intersect(tables, names(value))
  value[tables] <- lapply(value[tables], tidy)
  text <- as.vector(cli(command, options, operands))
  structure(value, text = text, class = c(paste0("weft_", command), "weft_described"))
}

print.weft_described <- function(x, ...) {
  cat(attr(x, "text"))
  invisible(x)
}

check_writable <- function(out) {
  out <- as_path(out, "out")
  if (dir.exists(out) || !dir.exists(dirname(out)) || file.access(dirname(out), 2) != 0) {
    refuse("bad_request", "a file can't be written at ", out)
  }
  out
}

# By renaming, so that a failure leaves an earlier file whole.
save_text <- function(text, out) {
  out <- check_writable(out)
  draft <- tempfile("draft", dirname(out))
  on.exit(unlink(draft))
  writeBin(charToRaw(text), draft)
  if (!file.rename(draft, out)) refuse("bad_request", "a file can't be written at ", out)
}
