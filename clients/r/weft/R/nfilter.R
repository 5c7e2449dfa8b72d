# A DataSHIELD server's disclosure options, as the least that its charter must ask.

weft_nfilter <- function(options = base::options()) {
  if (!is.list(options)) refuse("bad_request", "`options` must be a named list, as options() gives")
  counts <- function(name, least = 0, several = FALSE) option_counts(options, name, least, several)
  floors <- c(counts("nfilter.tab"), counts("nfilter.subset"))
  grid <- counts("dsomop.age_breaks", several = TRUE)
  demands <- list(
    rules = list(
      min_count = if (length(floors) > 0) max(floors),
      band = counts("dsomop.nfilter.band", least = 1),
      min_distribution = counts("dsomop.nfilter.dist")
    ),
    ages = list(min_span = counts("dsomop.nfilter.age_range", least = 1), grid = grid),
    dates = list(
      min_span = counts("dsomop.nfilter.date_range", least = 1),
      relative_only = if (isFALSE(option_flag(options, "dsomop.allow_absolute_dates"))) TRUE
    )
  )
  lapply(demands, Filter, f = Negate(is.null))
}

# A package's own default has the prefix, and an administrator's value doesn't.
option_value <- function(options, name) {
  if (is.null(options[[name]])) options[[paste0("default.", name)]] else options[[name]]
}

# A server may hold a number as text.
option_counts <- function(options, name, least, several) {
  value <- option_value(options, name)
  if (is.null(value)) return(NULL)
  counts <- if (is.numeric(value) || is.character(value)) suppressWarnings(as.numeric(value))
  has_length <- length(counts) == 1 || (several && length(counts) > 1)
  if (!has_length || !all(is.finite(counts) & counts >= least & counts == trunc(counts))) {
    expected <- if (several) "whole numbers" else "one whole number"
    refuse("bad_request", "the option ", name, " must be ", expected, " from ", least, " up")
  }
  counts
}

option_flag <- function(options, name) {
  value <- option_value(options, name)
  if (!is.null(value)) check_flag(if (is.character(value)) as.logical(value) else value, name)
}

# The charter is read at every call, since the custodian may adopt another at any time.
check_charter_meets_options <- function(home) {
  demands <- tryCatch(weft_nfilter(), weft_bad_request = function(cause) {
    refuse("not_allowed", "on the server, ", conditionMessage(cause))
  })
  if (sum(lengths(demands)) == 0) return(invisible())
  # The binary's message would name the server's files.
  charter <- tryCatch(adopted_charter(home), weft_error = function(cause) refuse(cause$code, ask_the_server()))
  lacking <- lacking_rules(charter, demands, getOption("weft.age_columns", "age"))
  if (length(lacking) > 0) {
    refuse("not_allowed", "the charter is weaker than the server's options, which need ", toString(lacking))
  }
}

lacking_rules <- function(charter, demands, age_columns) {
  of_column <- function(column, name) {
    is_age <- name %in% age_columns || identical(column[["from"]][["take"]], "age")
    is_date <- any(grepl("^[0-9]{4}-[0-9]+-[0-9]+$", unlist(column[["bounds"]])))
    # A column of levels can't be cut.
    demanded <- if (is_date) demands$dates else if (is_age && !is.null(column[["bounds"]])) demands$ages
    lacking_fields(column, demanded, paste0("columns.", name))
  }
  of_columns <- Map(of_column, charter[["columns"]], names(charter[["columns"]]))
  c(lacking_fields(charter[["rules"]], demands$rules, "rules"), unlist(of_columns, use.names = FALSE))
}

lacking_fields <- function(fields, demanded, path) {
  lacking <- function(demand, field) {
    given <- as.numeric(unlist(fields[[field]]))
    # A band of 1 rounds nothing.
    unset <- if (field == "band") 1 else 0
    is_met <- if (field == "grid") length(given) > 0 && all(given %in% demand) else max(given, unset) >= demand
    if (is_met) return(NULL)
    value <- to_json(demand)
    paste0(path, ".", field, switch(field, grid = " within ", relative_only = " = ", " of at least "), value)
  }
  unlist(Map(lacking, demanded, names(demanded)), use.names = FALSE)
}
