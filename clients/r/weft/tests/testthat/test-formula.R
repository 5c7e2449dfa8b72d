test_that("a formula becomes a study", {
  ages <- c(40, 65, 90)
  study <- weft_model(
    n ~ 1 + `a b` + log1p("c") + cut(age, ages, right = FALSE) + offset(log(years)), poisson,
    bounds = list(years = c(1, 2)), epsilon = 0.5
  )
  terms <- list(list(column = "a b"), list(column = "c", transform = "log1p"), list(column = "age", breaks = ages))
  expect_equal(study, list(epsilon = 0.5, statistics = list(list(
    type = "regression", family = "poisson", outcome = list(column = "n"),
    exposure = list(column = "years", bounds = c(1, 2)), terms = terms
  )))[c("statistics", "epsilon")])
})

test_that("what a study can't say is refused", {
  refused <- function(why, ...) expect_error(weft_model(...), why, class = "weft_bad_request")
  for (formula in c(y ~ a * b, y ~ a + a:b, y ~ (a + b)^2)) refused("interactions", formula)
  for (formula in c(y ~ ., y ~ a - 1, y ~ 0 + a, y ~ sqrt(a), y ~ I(stop()))) refused("a term is", formula)
  for (formula in c(y ~ log(a, 2), y ~ log(a + 1))) refused("one column", formula)
  for (formula in c(y ~ cut(a, 3), y ~ cut(a, 1:3, right = TRUE), y ~ cut(a, 1:3, 1:2))) refused("bins", formula)
  for (formula in c(y ~ offset(a), y ~ offset(log(a)) + offset(log(b)))) refused("one offset", formula)
  refused("two columns", Surv(a, b, c) ~ x)
  refused("go together", Surv(a, b) ~ x)
  refused("go together", y ~ x, "hazard")
  refused("probit", y ~ x, binomial("probit"))
  refused("with an outcome", ~x)
  refused("bounds", y ~ x, bounds = list(z = 1:2))
})
