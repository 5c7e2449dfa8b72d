# DataSHIELD: the server's one method, and how a request is written for it.

ask_the_server <- function() with_confinement("weft_status() on the server gives the cause")

weft_step_ds <- function(request) {
  # A name or a call could stand for the server's data, which an error might then quote.
  literal <- is_string(substitute(request))
  tryCatch({
    if (!literal) refuse("bad_request", "the request must be one literal string")
    home <- getOption("weft.home")
    caller <- getOption("weft.caller", "datashield")
    if (!is_string(home) || !is_string(caller)) {
      refuse("not_allowed", "the server's option weft.home must be set, and it and weft.caller must be strings")
    }
    input <- decode_request(request)
    check_charter_meets_options(home)
    done <- run_to_end(command_line("step", at_home(home, caller = caller)), input)
    if (!startsWith(done$stdout, "{")) refuse("no_response", "weft gave no response")
    check_home_is_writable(home, done)
    done$stdout
  }, weft_error = function(cause) {
    # These two name the server's files.
    private <- cause$code %in% c("bad_binary", "no_response")
    error_response(cause$code, if (private) ask_the_server() else conditionMessage(cause))
  })
}

# What Opal's and Armadillo's parser takes in a string, besides "$", as the inside of a regular expression's brackets.
plain_characters <- "A-Za-z0-9_.+;:,\\-"

# Any other byte is "$" and two hex digits. Envelope bodies need none.
encode_request <- function(text) {
  bytes <- charToRaw(text)
  plain <- grepl(paste0("[", plain_characters, "]"), rawToChar(as.raw(0:255), TRUE), perl = TRUE, useBytes = TRUE)
  odd <- which(!plain[as.integer(bytes) + 1L])
  encoded <- rep(bytes, replace(rep(1L, length(bytes)), odd, 3L))
  starts <- odd + 2 * (seq_along(odd) - 1)
  encoded[rep(starts, each = 3) + 0:2] <- charToRaw(paste(sprintf("$%02x", as.integer(bytes[odd])), collapse = ""))
  rawToChar(encoded)
}

decode_request <- function(text) {
  if (grepl(paste0("[^", plain_characters, "$]|\\$(?![0-9a-f]{2})"), text, perl = TRUE, useBytes = TRUE)) {
    refuse("bad_request", "the request is not encoded as weft_run() encodes it")
  }
  bytes <- charToRaw(text)
  starts <- which(bytes == charToRaw("$"))
  if (length(starts) == 0) return(bytes)
  bytes[starts] <- as.raw(strtoi(substring(text, starts + 1, starts + 2), 16))
  bytes[-c(starts + 1, starts + 2)]
}
