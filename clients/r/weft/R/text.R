# R's values as text that loses nothing, whatever the locale, `scipen`, `digits` or `OutDec`.

as_text <- function(x, what) {
  if (inherits(x, "integer64")) return(integer64_text(x))
  # A time gives the day in its own zone, as R prints it.
  if (inherits(x, c("Date", "POSIXt"))) return(format(x, "%Y-%m-%d"))
  if (is.double(x)) double_text(as.vector(unclass(x))) else utf8(as.character(x), what)
}

double_text <- function(x) {
  # Adding zero turns -0 into 0.
  text <- sprintf("%.0f", x + 0)
  text[is.na(x)] <- NA
  rest <- which(x != trunc(x) | abs(x) >= 2^53)
  short <- sprintf("%.15g", x[rest])
  text[rest] <- ifelse(as.numeric(short) == x[rest], short, sprintf("%.17g", x[rest]))
  text
}

# From the bits, since without bit64 loaded R takes them for tiny doubles.
integer64_text <- function(x) {
  bytes <- matrix(as.integer(writeBin(as.vector(unclass(x)), raw(), endian = "big")), nrow = 8)
  absent <- bytes[1, ] == 128 & colSums(bytes) == 128
  negative <- bytes[1, ] >= 128
  bytes[, negative] <- 255 - bytes[, negative]
  bytes[8, ] <- bytes[8, ] + negative
  high <- low <- 0
  for (at in 1:8) {
    low <- low * 256 + bytes[at, ]
    high <- high * 256 + low %/% 1e9
    low <- low %% 1e9
  }
  digits <- ifelse(high > 0, sprintf("%.0f%09.0f", high, low), sprintf("%.0f", low))
  replace(paste0(ifelse(negative, "-", ""), digits), absent, NA)
}

# enc2utf8() alone would turn bytes that the locale lacks into text such as "<e9>".
utf8 <- function(x, what) {
  native <- which(Encoding(x) == "unknown")
  converted <- iconv(x[native], "", "UTF-8")
  x[native[!is.na(converted)]] <- converted[!is.na(converted)]
  latin1 <- Encoding(x) == "latin1"
  x[latin1] <- enc2utf8(x[latin1])
  invalid <- which(!validUTF8(x))
  if (length(invalid) > 0) {
    refuse("bad_request", what, ": element ", invalid[1], " is not valid text; declare its encoding with Encoding()")
  }
  Encoding(x) <- "UTF-8"
  x
}

# For ids and ring elements, where a rounded number would be wrong without anyone seeing it.
exact_text <- function(x, what) {
  if (!is.atomic(x) || inherits(x, "POSIXt")) refuse("bad_request", what, " must be text, whole numbers or dates")
  if (is.double(x) && !inherits(x, c("integer64", "Date"))) {
    inexact <- which(unclass(x) != trunc(unclass(x)) | abs(unclass(x)) >= 2^53)
    if (length(inexact) > 0) {
      refuse("bad_request", what, ": element ", inexact[1], " is not a whole number below 2^53; give it as text")
    }
  }
  as_text(x, what)
}

to_csv <- function(data, id) {
  # weft finds a column in any case, so the check of ids must too.
  id <- tolower(trimws(unlist(strsplit(id, ",", fixed = TRUE))))
  quoted <- function(text) paste0("\"", gsub("\"", "\"\"", text, fixed = TRUE), "\"", recycle0 = TRUE)
  cells <- function(column, name) {
    what <- paste0("column `", name, "`")
    # A cell of several lines could pass for a stray quote. In a level a line break is only a space.
    text <- if (tolower(trimws(name)) %in% id) exact_text(column, what) else chartr("\r\n", "  ", as_text(column, what))
    quoted(replace(text, is.na(text), ""))
  }
  # No charter can name a list or a matrix, and weft says which columns it misses.
  data <- Filter(function(column) is.atomic(column) && NCOL(column) == 1, as.list(data))
  header <- utf8(as.character(names(data)), "the column names")
  rows <- do.call(paste, c(unname(Map(cells, data, header)), sep = ","))
  charToRaw(paste0(c(paste(quoted(header), collapse = ","), rows, ""), collapse = "\n"))
}
