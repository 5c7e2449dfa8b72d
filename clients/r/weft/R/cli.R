# Runs one command of the binary.

# Values are joined to their options and operands follow "--", so no text is ever read as an option.
command_line <- function(command, options = list(), operands = NULL) {
  flags <- Map(function(name, value) {
    if (is.character(value)) paste0("--", name, "=", value) else if (isTRUE(value)) paste0("--", name)
  }, names(options), options)
  c(weft_binary(), command, unlist(flags, use.names = FALSE), if (length(operands) > 0) c("--", operands))
}

cli <- function(command, options = list(), operands = NULL, input = raw()) {
  done <- run_to_end(command_line(command, options, operands), input)
  if (done$status != 0) refuse_ended(command, done$status, done$stderr)
  structure(done$stdout, said = trimws(done$stderr))
}

# For a command whose problems are findings like any other, though they set the exit status.
cli_finding <- function(command, options, operands = NULL) {
  done <- run_to_end(command_line(command, options, operands))
  if (!nzchar(done$stdout)) refuse_ended(command, done$status, done$stderr)
  done$stdout
}

refuse_ended <- function(command, status, stderr) {
  coded <- regmatches(stderr, regexec("(^|\n)weft: ([a-z_]+): (.*)", stderr))[[1]]
  if (length(coded) > 0) stop(failure(coded[3], trimws(coded[4])))
  # This status is for arguments that the binary could not parse.
  if (status == 2) refuse("bad_request", trimws(stderr))
  refuse("no_response", "`weft ", command, "` ended with status ", status, ". ", trimws(stderr))
}

as_path <- function(path, what) {
  if (check_string(path, what) == "-") "./-" else path.expand(path)
}

at_home <- function(home, ...) list(home = as_path(home, "home"), ...)

# A path as it is, or a list as a JSON file that lasts until the caller returns. Only public documents come here.
as_file <- function(document, what, frame = parent.frame()) {
  if (!is.list(document)) return(as_path(document, what))
  text <- if (inherits(document, c("weft_report", "weft_fit"))) document$release else to_json(document)
  text_file(text, what, frame)
}

text_file <- function(text, what, frame = parent.frame()) bytes_file(charToRaw(text), what, frame)

bytes_file <- function(bytes, what, frame = parent.frame()) {
  path <- tempfile(what, fileext = ".json")
  do.call(on.exit, list(call("unlink", path), add = TRUE), envir = frame)
  writeBin(bytes, path)
  path
}

read_bytes <- function(path) readBin(path, "raw", file.size(path))

# The binary takes a list of numbers as one word.
as_numbers <- function(x, what) {
  if (is.null(x)) return(NULL)
  if (!is.numeric(x) || length(x) == 0 || !all(is.finite(x))) refuse("bad_request", "`", what, "` must be numbers")
  paste(as_text(x, what), collapse = ",")
}

as_level <- function(level) {
  if (length(level) > 1) refuse("bad_request", "`level` must be one number")
  as_numbers(level, "level")
}

# Each is one use of an option.
as_words <- function(x, what) {
  if (length(x) == 0) return(NULL)
  if (!is.character(x) || anyNA(x)) refuse("bad_request", "`", what, "` must be text")
  unmarked(utf8(x, paste0("`", what, "`")))
}

tell <- function(text) {
  lines <- c(trimws(text), attr(text, "said"))
  if (any(nzchar(lines))) message(paste(lines[nzchar(lines)], collapse = "\n"))
  invisible(as.vector(text))
}

# A command's JSON as a list that prints in the binary's own words.
described <- function(command, options, operands = NULL, tables, input = raw()) {
  value <- from_json(cli(command, c(options, format = "json"), operands, input))
  tables <- intersect(tables, names(value))
  value[tables] <- lapply(value[tables], as_frame)
  text <- as.vector(cli(command, options, operands, input))
  structure(value, text = text, class = c(paste0("weft_", command), "weft_described"))
}

print.weft_described <- function(x, ...) {
  cat(attr(x, "text"))
  invisible(x)
}
