# A regression of a verified release. Every estimate is the binary's.

weft_glm <- function(formula, family = NULL, charter, sites, ..., among = NULL, out = NULL, max_bytes = NULL,
                     progress = interactive()) {
  study <- weft_model(formula, family, ..., sites = among)
  weft_fit(charter, weft_run(charter, study, sites, out, max_bytes, progress))
}

weft_fit <- function(charter, release, which = NULL) {
  files <- c(as_file(charter, "charter"), as_file(release, "release"))
  results <- from_json(cli("report", list(format = "json"), files))$results
  places <- seq_along(results)[vapply(results, function(result) result$type == "regression", NA)]
  if (length(places) == 0) refuse("bad_request", "the release has no regression")
  if (is.null(which)) which <- places
  if (!is.numeric(which) || !isTRUE(which %in% places)) {
    refuse("bad_request", "`which` must be one of ", toString(places))
  }
  terms <- from_json(cli("terms", list(statistic = as_numbers(which, "which")), files))
  fit <- new_fit(results[[which]], terms)
  fit[c("charter", "release", "which")] <- list(read_bytes(files[1]), read_release(files[2]), which)
  lacking <- is.na(fit$table$estimate)
  if (any(lacking)) {
    what <- if (all(lacking)) "fit" else paste("estimate of", visible(toString(fit$table$name[lacking])))
    why <- fit$table$note[lacking][1]
    warning(warningCondition(paste0("there is no ", what, ": ", why), class = "weft_no_estimate"))
  }
  fit
}

new_fit <- function(result, terms) {
  rows <- tidy(result$rows)
  rows[setdiff(c("se", "noise_se", "p"), names(rows))] <- NA_real_
  rows[setdiff(c("of_2", "note"), names(rows))] <- NA_character_
  table <- rows[rows$term == "coef", c("of_1", "of_2", "estimate", "se", "noise_se", "low", "high", "p", "note")]
  table$name <- vapply(terms$coefficients, `[[`, "", "name")
  structure(
    list(
      family = result$family, n = rows$estimate[rows$term == "n"], note = if (all(is.na(table$estimate))) table$note[1],
      table = table, covariance = unlist(result$covariance, recursive = FALSE), outcome = terms$outcome,
      baselines = terms$baselines, columns = as.character(terms$columns)
    ),
    class = "weft_fit"
  )
}

require_fit <- function(fit) if (!is.null(fit$note)) refuse("no_fit", "there is no fit: ", fit$note)

fit_columns <- function(fit, columns) {
  require_fit(fit)
  matrix(unlist(fit$table[columns]), ncol = length(columns), dimnames = list(fit$table$name, names(columns)))
}

coef.weft_fit <- function(object, ...) stats::setNames(c(fit_columns(object, "estimate")), object$table$name)

confint.weft_fit <- function(object, parm, level = 0.95, ...) {
  if (!isTRUE(all.equal(level, 0.95))) refuse("bad_request", "`level` must be 0.95, which is what weft reports")
  ends <- fit_columns(object, c("2.5 %" = "low", "97.5 %" = "high"))
  if (missing(parm)) return(ends)
  if (!all(parm %in% if (is.numeric(parm)) seq_len(nrow(ends)) else rownames(ends))) {
    refuse("bad_request", "the coefficients are ", toString(rownames(ends)))
  }
  ends[parm, , drop = FALSE]
}

vcov.weft_fit <- function(object, ...) {
  terms <- names(stats::coef(object))
  entries <- vapply(object$covariance, function(entry) if (is.null(entry)) NA_real_ else as.numeric(entry), 0)
  matrix(entries, length(terms), byrow = TRUE, dimnames = list(terms, terms))
}

nobs.weft_fit <- function(object, ...) object$n

predict.weft_fit <- function(object, newdata, type = "link", ...) {
  check_choice(type, "type", c("link", "response"))
  if (missing(newdata) || !is.data.frame(newdata) || ...length() > 0) {
    refuse("bad_request", "predict() takes a data frame as `newdata`, since a fit holds no patients, and `type`")
  }
  require_fit(object)
  files <- c(bytes_file(object$charter, "charter"), as_file(object, "release"))
  options <- list(statistic = as_numbers(object$which, "which"), type = type, decimal = "point")
  printed <- cli("predict", options, c(files, "-"), new_rows(newdata, object$columns))
  lines <- strsplit(printed, "\n", fixed = TRUE)[[1]][-1]
  stats::setNames(as.numeric(sub(".*,", "", lines, perl = TRUE)), row.names(newdata))
}

# The columns as CSV. The rows are numbered, since the binary would skip one that is blank.
new_rows <- function(data, columns) {
  for (column in columns) {
    if (sum(names(data) == column) != 1) refuse("bad_request", "`newdata` must have one column named ", column)
  }
  numbers <- stats::setNames(list(seq_len(nrow(data))), "")
  to_csv(c(numbers, as.list(data)[columns]), NULL, columns)
}

fit_title <- function(fit) paste("A", fit$family, "regression of", visible(fit$outcome))

# Whether there are numbers to print after it.
print_heading <- function(fit) {
  cat(fit_title(fit), ", on about ", format(fit$n, scientific = FALSE), " patients.\n", sep = "")
  lacking <- fit$table[is.na(fit$table$estimate), ]
  if (is.null(fit$note)) {
    cat(sprintf("There is no estimate of %s: %s.\n", visible(lacking$name), lacking$note), "\n", sep = "")
  } else {
    cat("There is no fit: ", fit$note, ".\n", sep = "")
  }
  is.null(fit$note)
}

print.weft_fit <- function(x, digits = 4, ...) {
  if (print_heading(x)) print(visible_table(stats::coef(x)), digits = digits, ...)
  invisible(x)
}

summary.weft_fit <- function(object, ...) {
  columns <- c(
    Estimate = "estimate", `Std. Error` = "se", `Noise SE` = "noise_se", `2.5 %` = "low", `97.5 %` = "high", p = "p"
  )
  coefficients <- if (is.null(object$note)) fit_columns(object, columns)
  structure(list(fit = object, coefficients = coefficients), class = "summary.weft_fit")
}

print.summary.weft_fit <- function(x, digits = 4, ...) {
  if (print_heading(x$fit)) print(visible_table(x$coefficients), digits = digits, ...)
  invisible(x)
}

plot.weft_fit <- function(x, ...) {
  numbers <- fit_columns(x, c(estimate = "estimate", low = "low", high = "high"))
  rows <- data.frame(term = "coef", of_1 = x$table$name, numbers, row.names = NULL)
  if (nrow(rows) > x$baselines) rows <- rows[-seq_len(x$baselines), ]
  old <- graphics::par(mar = graphics::par("mar"))
  on.exit(graphics::par(old))
  plot_intervals(rows)
  do.call(graphics::title, utils::modifyList(list(main = fit_title(x)), list(...)))
  invisible(rows)
}
