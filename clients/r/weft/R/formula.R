# A model formula as a study. The binary reads the formula; what needs R's evaluator is done here.

weft_model <- function(formula, family = NULL, breaks = NULL, bounds = NULL, where = NULL, population = NULL,
                       epsilon = NULL, require_overlap = NULL, sites = NULL) {
  if (!inherits(formula, "formula") || length(formula) != 3) {
    refuse("bad_request", "`formula` must be a formula with an outcome, such as died ~ age + sex")
  }
  given <- function(...) Filter(Negate(is.null), list(...))
  model <- given(
    formula = deparse1(with_breaks(formula, environment(formula))), family = family_name(family), breaks = breaks,
    bounds = if (length(bounds) > 0) as.list(bounds)
  )
  file <- as_file(model, "model")
  regression <- jsonlite::parse_json(cli("formula", operands = file), simplifyVector = TRUE, simplifyDataFrame = FALSE)
  given(
    statistics = list(regression), where = where, population = population, epsilon = epsilon,
    require_overlap = require_overlap, sites = sites
  )
}

family_name <- function(family) {
  if (is.null(family)) return(NULL)
  if (is.function(family)) family <- family()
  if (!inherits(family, "family")) return(check_string(family, "family"))
  switch(paste(family$family, family$link),
    "gaussian identity" = "linear", "binomial logit" = "logistic", "poisson log" = "poisson",
    refuse("bad_request", "weft has no ", family$family, " family with the ", family$link, " link")
  )
}

# Puts the values of each cut()'s breaks in their place. They go as text, since deparse() would round numbers.
with_breaks <- function(part, env) {
  if (!is.call(part)) return(part)
  if (!identical(part[[1]], quote(cut))) return(as.call(lapply(as.list(part), with_breaks, env)))
  unreadable <- function(cause) {
    refuse("bad_request", "the formula can't be read at ", deparse1(part), ": ", conditionMessage(cause))
  }
  named <- tryCatch(match.call(function(x, breaks, ...) NULL, part), error = unreadable)
  breaks <- tryCatch(eval(named$breaks, env), error = unreadable)
  named$breaks <- if (is.atomic(breaks) && length(breaks) > 0) as_text(breaks, "`breaks`")
  named
}
