patients <- withr::with_seed(3, {
  n <- 2000
  people <- data.frame(id = paste0("p", 1:n), x = runif(n, 0, 10), g = sample(c("u", "v"), n, TRUE))
  effect <- 0.2 * (people$x - 5) + 0.5 * (people$g == "v")
  drug <- runif(n) < plogis(effect)
  cbind(
    people,
    drug = drug, y = effect + drug + rnorm(n), ward = sample(letters[1:6], n, TRUE),
    grade = cut(effect + rlogis(n), c(-Inf, -0.5, 1, Inf), c("low", "middle", "high"))
  )
})
made <- consortium(capacity = nrow(patients), seeded = TRUE, columns = list(
  drug = list(site = "a", levels = c(FALSE, TRUE)), y = list(site = "b", bounds = c(-8, 8)),
  ward = list(site = "a", levels = letters[1:6]), grade = list(site = "b", levels = levels(patients$grade))
))
for (home in made$sites) {
  weft_load(home, patients, "id")
  seed("epoch", home)
}
new <- data.frame(x = c(2, 7), g = c("u", "v"), row.names = c("p", "q"))

test_that("an ordinal fit has its cut points, and predicts each level", {
  fit <- weft_glm(grade ~ x + g, "ordinal", made$charter, made$sites)
  cuts <- weft_parameters(fit)
  expect_equal(rownames(cuts), c("cut_point low|middle", "cut_point middle|high"))
  expect_lt(max(abs(coef(fit) - c(0.2, 0.5)) / sqrt(diag(vcov(fit)))), 3)
  chances <- predict(fit, new, "probs")
  expect_equal(dimnames(chances), list(c("p", "q"), levels(patients$grade)))
  expect_equal(unname(chances[, "low"]), plogis(cuts$estimate[1] - unname(predict(fit, new))))
  expect_output(print(summary(fit)), "An ordinal regression.*cut_point low\\|middle")
})

test_that("a multinomial fit has ratios and links for each later level", {
  fit <- weft_glm(grade ~ x + g, "multinomial", made$charter, made$sites)
  slopes <- c("middle:x", "middle:gv", "high:x", "high:gv")
  expect_equal(summary(fit)$conf.int[, 1], exp(coef(fit)[slopes]))
  odds <- exp(cbind(low = 0, predict(fit, new)))
  expect_equal(predict(fit, new, "probs"), odds / rowSums(odds))
  expect_equal(predict(fit, new, "probs", interval = "confidence")$level, rep(levels(patients$grade), 2))
  withr::local_pdf(NULL)
  expect_equal(plot(fit)$of_1, slopes)
})

test_that("a formula as the weights is a propensity model", {
  fit <- weft_glm(y ~ drug, "linear", made$charter, made$sites, weights = drug ~ x + g)
  propensity <- fitted(glm(drug ~ x + g, binomial, patients))
  pooled <- lm(y ~ drug, patients, weights = ifelse(drug, 1 / propensity, 1 / (1 - propensity)))
  expect_equal(unname(coef(fit)), unname(coef(pooled)), tolerance = 0.15)
  balance <- weft_balance(fit)
  expect_true(balance["x", "unweighted"] > 0.4 && abs(balance["x", "weighted"]) < 0.15)
  expect_output(print(summary(fit)), "Balance.*weight trimmed")
  as_list <- weft_model(y ~ drug, weights = list(propensity = drug ~ x + g, estimand = "att"))
  expect_equal(as_list$statistics[[1]]$weights$estimand, "att")
})

test_that("random intercepts have t tests and a standard deviation", {
  fit <- weft_glm(y ~ x + (1 | ward), "linear", made$charter, made$sites)
  expect_true("t value" %in% colnames(summary(fit)$coefficients))
  expect_lt(weft_parameters(fit)["cluster_sd ward", "estimate"], 0.3)
  refused("balance table", weft_balance(fit))
})

test_that("a first table prints as one", {
  study <- list(statistics = list(list(type = "characteristics", columns = c("x", "grade"), by = "g")))
  report <- weft_run(made$charter, study, made$sites)
  table <- weft_characteristics(report)
  expect_equal(names(table), c("Characteristic", "Summary", "g u", "g v", "Standardised difference"))
  high <- as.numeric(sub(" .*", "", table[table$Summary == "high, n (%)", "g v"]))
  expect_lte(abs(high - sum(patients$grade == "high" & patients$g == "v")), 2)
  expect_output(print(report), "Median \\[quartiles\\]")
})
