# The method that a DataSHIELD profile must have, and those that it must not.

# As aggregate methods they return whatever they are given. As assign methods they return nothing, and dsBase has both.
wrappers <- c("c", "list")

# The home holds the site's key and its patients, so none of these may be a method of either type.
file_readers <- c(
  "readLines", "readBin", "readChar", "readRDS", "scan", "load", "dget", "source", "sys.source", "file", "gzfile",
  "bzfile", "xzfile", "unz", "url", "pipe", "file.copy", "file.show", "fread", "vroom", "fromJSON", "dbConnect",
  "system", "system2", "shell"
)
# Such as read.csv and read_parquet.
reader_pattern <- "^read[._]"

check_profile <- function(site, connection) {
  aggregates <- safe_methods(site, connection, "aggregate")
  safe_methods(site, connection, "assign")
  # The server's own refusal would pass for a lost reply, and be asked for again.
  if (!"weft_step_ds" %in% aggregates) {
    refuse("not_allowed", "its profile lacks the method weft_step_ds; log in with weft's profile", site = site)
  }
}

# The names of a profile's methods of one type, unless any is unsafe.
safe_methods <- function(site, connection, type) {
  methods <- try_driver(dsi()$dsListMethods(connection, type))
  if (inherits(methods, "error")) {
    refuse("unreachable", "its ", type, " methods can't be listed: ", conditionMessage(methods), site = site)
  }
  unsafe <- unsafe_methods(methods, type, site)
  if (length(unsafe) > 0) {
    refuse(
      "not_allowed", "its profile has ", type, " methods that could give away files or data: ", toString(unsafe),
      "; ask its administrator for a profile without them", site = site
    )
  }
  methods$name
}

# By its name, or by what it stands for: a function such as base::list, or on Opal a script.
unsafe_methods <- function(methods, type, site) {
  if (is.data.frame(methods) && nrow(methods) == 0) return(character())
  if (!is.data.frame(methods) || !all(c("name", "value") %in% names(methods))) {
    refuse("not_allowed", "the list of its ", type, " methods lacks their names or values", site = site)
  }
  is_unsafe <- function(name, value) {
    words <- c(name, regmatches(value, gregexpr("[[:alnum:]._]+", value))[[1]])
    target <- gsub("^.*::|[`[:space:]]", "", value)
    reads <- any(words %in% file_readers | grepl(reader_pattern, words))
    reads || (type == "aggregate" && any(c(name, target) %in% wrappers))
  }
  names <- as.character(methods$name)
  names[mapply(is_unsafe, names, as.character(methods$value))]
}
