# The errors of DataSHIELD's drivers. They quote the whole call, and give the cause after it.

# What is kept of each end of a long message.
head_characters <- 200
tail_characters <- 800

# The value of `code`, or an error that is short and has the cause.
try_driver <- function(code) {
  whole <- NULL
  tryCatch(
    withCallingHandlers(code, error = function(cause) whole <<- uncut_message(cause)),
    error = function(cause) simpleError(brief_message(if (is.null(whole)) conditionMessage(cause) else whole))
  )
}

# R cuts the message of stop() at 8 KB. While a handler runs, the frame of that stop() still has all the parts.
uncut_message <- function(cause) {
  message <- conditionMessage(cause)
  raised_in <- Find(function(frame) identical(sys.function(frame), stop), seq_len(sys.nframe()), right = TRUE)
  if (is.null(raised_in)) return(message)
  joined <- tryCatch(eval(quote(.makeMessage(...)), sys.frame(raised_in)), error = function(cause) "")
  # The stop() may have been given a condition, or be that of another error.
  start <- utils::head(charToRaw(message), head_characters)
  if (identical(utils::head(charToRaw(joined), length(start)), start)) joined else message
}

brief_message <- function(message) {
  quoted_request <- paste0("(weft_step_ds\\(\\\\*\")[", plain_characters, "$]+")
  message <- visible(gsub(quoted_request, "\\1...", toString(message), perl = TRUE, useBytes = TRUE))
  size <- nchar(message)
  if (size <= head_characters + tail_characters) return(message)
  paste(substr(message, 1, head_characters), "...", substr(message, size - tail_characters + 1, size))
}
