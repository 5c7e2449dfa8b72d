# A regression of a verified release. Every estimate is the binary's.

ratio_terms <- c("odds_ratio", "rate_ratio", "risk_ratio", "hazard_ratio")

weft_glm <- function(formula, family = NULL, charter, sites, ..., among = NULL, out = NULL, max_bytes = NULL,
                     progress = interactive(), analyst = NULL) {
  study <- weft_model(formula, family, ..., sites = among)
  fit <- weft_fit(charter, weft_run(charter, study, sites, out, max_bytes, progress, analyst))
  fit$formula <- formula
  fit$call <- match.call()
  fit
}

weft_coxph <- function(formula, charter, sites, ...) {
  fit <- weft_glm(formula, "cox", charter, sites, ...)
  fit$call <- match.call()
  fit
}

weft_fit <- function(charter, release, which = NULL) {
  files <- c(as_file(charter, "charter"), as_file(release, "release"))
  report <- from_json(cli("report", list(format = "json"), files))
  places <- seq_along(report$results)[vapply(report$results, function(result) result$type == "regression", NA)]
  if (length(places) == 0) refuse("bad_request", "the release has no regression")
  if (is.null(which)) which <- places
  if (!is.numeric(which) || !isTRUE(which %in% places)) {
    refuse("bad_request", "`which` must be one of ", toString(places))
  }
  terms <- from_json(cli("terms", list(statistic = as_numbers(which, "which")), files))
  fit <- new_fit(report$results[[which]], terms, report$level)
  fit[c("charter", "release", "which")] <- list(read_bytes(files[1]), read_release(files[2]), which)
  if (anyNA(fit$table$estimate)) warn_withheld(sub("^There", "there", lacking_lines(fit)))
  fit
}

new_fit <- function(result, terms, level) {
  fit <- list(
    family = result$family, n = estimates(result$rows, "n")$estimate,
    events = estimates(result$rows, "events")$estimate[1], rows = result$rows, level = level,
    names = vapply(terms$coefficients, `[[`, "", "name"), covariance = unlist(result$covariance, recursive = FALSE),
    residual_df = result$residual_df, breaks = unlist(result$breaks), strata = as.character(result$strata),
    outcome = terms$outcome, slopes = unlist(terms$slopes) + 1, levels = as.character(terms$levels),
    columns = as.character(terms$columns), has_clusters = !is.null(result$coefficient_df),
    strata_columns = as.character(terms$strata_columns)
  )
  table <- coefficient_table(fit, result$rows)
  note <- if (nrow(table) > 0 && all(is.na(table$estimate))) table$note[1]
  structure(c(fit, list(table = table, note = note)), class = "weft_fit")
}

# The rows of some terms, with the same columns whatever was withheld. `of` is a list.
estimates <- function(rows, terms) {
  rows <- Filter(function(row) row$term %in% terms, rows)
  field <- function(name, absent) vapply(rows, function(row) c(row[[name]], absent)[1], absent)
  list2DF(c(
    list(of = lapply(rows, function(row) as.character(row$of))),
    sapply(c("estimate", "se", "noise_se", "low", "high", "df", "p"), field, NA_real_, simplify = FALSE),
    sapply(remark_fields, field, NA_character_, simplify = FALSE)
  ))
}

coefficient_table <- function(fit, rows) {
  table <- estimates(rows, "coef")
  table$name <- fit$names
  table$statistic <- table$estimate / table$se
  table
}

# Of the slopes. NULL in a family without ratios.
ratio_table <- function(fit, rows) {
  table <- estimates(rows, ratio_terms)
  if (nrow(table) == 0) return(NULL)
  table$name <- fit$names[fit$slopes]
  table
}

ratio_words <- function(fit) chartr("_", " ", intersect(vapply(fit$rows, `[[`, "", "term"), ratio_terms))

# Runs a command on the fit's own release and regression.
fit_cli <- function(fit, command, options, operands = NULL, input = raw()) {
  files <- c(bytes_file(fit$charter, "charter"), as_file(fit, "release"))
  cli(command, c(options, statistic = as_numbers(fit$which, "which")), c(files, operands), input)
}

# The regression's rows at a level, with any requests of `weft report`.
rows_at <- function(fit, level, ...) {
  options <- report_options(list(level = level, ...))
  if (...length() == 0 && identical(level, fit$level)) return(fit$rows)
  from_json(fit_cli(fit, "report", c(options, format = "json")))$results[[fit$which]]$rows
}

require_fit <- function(fit) {
  if (!inherits(fit, "weft_fit")) refuse("bad_request", "`fit` must be from weft_glm(), weft_coxph() or weft_fit()")
  if (!is.null(fit$note)) refuse("no_fit", "there is no fit: ", remarks(fit$table)[1])
}

lacking_lines <- function(fit) {
  if (is.null(fit$note)) return(withheld_lines(fit$table, "estimate"))
  paste("There is no fit:", unique(remarks(fit$table)))
}

fit_title <- function(fit) {
  family <- sub("^cox$", "Cox", chartr("_", " ", fit$family))
  paste(if (family == "ordinal") "An" else "A", family, "regression of", visible(fit$outcome))
}

# The named columns of a table, under their own names.
table_matrix <- function(table, columns) {
  matrix(unlist(table[columns]), ncol = length(columns), dimnames = list(table$name, names(columns)))
}

# Named as by confint().
interval_columns <- function(level) {
  shares <- 100 * (1 + c(-1, 1) * level) / 2
  stats::setNames(c("low", "high"), paste(format(shares, trim = TRUE, scientific = FALSE, digits = 3), "%"))
}

coef.weft_fit <- function(object, ...) {
  require_fit(object)
  stats::setNames(object$table$estimate, object$names)
}

confint.weft_fit <- function(object, parm, level = 0.95, ...) {
  require_fit(object)
  table <- coefficient_table(object, rows_at(object, level))
  ends <- table_matrix(table, interval_columns(level))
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

formula.weft_fit <- function(x, ...) {
  if (is.null(x[["formula"]])) refuse("bad_request", "a release keeps no formula; anova() lists the terms of its fit")
  x[["formula"]]
}
