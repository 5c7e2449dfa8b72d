# Reads new data as the sites read theirs for a fit. A variable is in the release's canonical form.

# As `age`, `log(kappa)`, `sexM` or `age[65,90]`.
term_name <- function(variable, label = NULL) {
  if (length(label) == 0) {
    return(if (is.null(variable$transform)) variable$column else paste0(variable$transform, "(", variable$column, ")"))
  }
  breaks <- unlist(variable$breaks)
  at <- match(label, utils::head(breaks, -1))
  if (!is.na(at)) label <- paste0("[", label, ",", breaks[at + 1], if (at + 1 == length(breaks)) "]" else ")")
  paste0(variable$column, label)
}

# Only the binary reads a charter, so what a release leaves out is asked of `plan`.
canonical <- function(charter, study) {
  path <- tempfile("charter")
  on.exit(unlink(path))
  writeBin(charter, path)
  study <- as_file(study, "study")
  from_json(cli("plan", list(format = "json"), c(path, study)))[["study"]]
}

is_date <- function(text) grepl("^[0-9]{4}-[0-9]{2}-[0-9]{2}$", text)

# A date counts as days since 1970.
as_points <- function(points) {
  points <- unlist(points)
  as.numeric(if (is_date(points[1])) as.Date(points) else points)
}

clip <- function(values, bounds) pmin(pmax(values, as_points(bounds)[1]), as_points(bounds)[2])

column_text <- function(data, column) {
  values <- data[[column]]
  if (sum(names(data) == column) != 1 || !is.atomic(values) || NCOL(values) != 1) {
    refuse("bad_request", "`newdata` must have one column named ", column)
  }
  text <- as_text(values, paste0("column `", column, "`"))
  replace(text, text %in% "", NA)
}

clipped <- function(data, variable) {
  text <- column_text(data, variable$column)
  dated <- is_date(variable$bounds[[1]])
  values <- suppressWarnings(as.numeric(if (dated) as.Date(text, "%Y-%m-%d") else text))
  if (any(!is.na(text) & (is.na(values) | (dated & !is_date(substr(text, 1, 10)))))) {
    refuse("bad_request", "column `", variable$column, "` must hold ", if (dated) "dates, as 2027-01-31" else "numbers")
  }
  clip(values, variable$bounds)
}

term_numbers <- function(data, variable, charter) {
  if (is.null(variable$since)) {
    values <- clipped(data, variable)
  } else {
    study <- list(statistics = list(list(type = "moments", columns = c(variable$column, variable$since))))
    dates <- lapply(canonical(charter, study)$statistics[[1]]$columns, clipped, data = data)
    if (!is.null(variable$censor)) dates[[1]] <- pmin(dates[[1]], as_points(variable$censor), na.rm = TRUE)
    values <- clip(dates[[1]] - dates[[2]], variable$bounds)
  }
  if (is.null(variable$transform)) values else switch(variable$transform, log = log(values), log1p = log1p(values))
}

# Each row's level or lower break, or NA if the fit would have left the row out.
term_labels <- function(data, variable, charter, known) {
  missing <- c(variable$missing, NA)[1]
  if (!is.null(variable$breaks)) {
    values <- term_numbers(data, variable, charter)
    bins <- c(NA, utils::head(unlist(variable$breaks), -1), NA)
    labels <- bins[findInterval(values, as_points(variable$breaks), rightmost.closed = TRUE) + 1]
    return(replace(labels, is.na(values), missing))
  }
  labels <- column_text(data, variable$column)
  if (is.logical(data[[variable$column]]) && !any(c("TRUE", "FALSE") %in% known)) labels <- tolower(labels)
  # The reference has no coefficient, and nor has a mistyped level. The charter tells them apart.
  others <- setdiff(labels, c(known, NA))
  if (length(others) > 0) {
    where <- list(list(column = variable$column, `in` = others))
    canonical(charter, list(where = where, statistics = list(list(type = "count"))))
  }
  replace(labels, is.na(labels), missing)
}

# A term's columns of the design matrix. `labels` are those of its levels that have a coefficient.
term_features <- function(data, variable, charter, labels) {
  if (!is.null(variable$bounds) && is.null(variable$breaks)) return(list(term_numbers(data, variable, charter)))
  found <- term_labels(data, variable, charter, labels)
  lapply(labels, function(label) as.numeric(found == label))
}
