test_that("a report has tidy frames that agree with the pooled data", {
  made <- loaded()
  study <- list(statistics = list(
    list(type = "table", columns = "g"),
    list(type = "histogram", column = "x", breaks = c(0, 5, 10)),
    list(type = "moments", columns = "x")
  ))
  expect_equal(unique(weft_plan(made$charter, study)$margins$term), c("n", "mean"))
  report <- weft_run(made$charter, study, made$sites)
  expect_by_g(report)
  expect_equal(report$results[[1]]$g, c("u", "v"))
  expect_equal(report$results[[2]]$estimate, c(sum(pooled$x < 5), sum(pooled$x >= 5)))
  rows <- as.data.frame(report)
  expect_equal(names(rows)[1:7], c("statistic", "type", "term", "of_1", "estimate", "low", "high"))
  expect_equal(rows$estimate[rows$term == "mean"], mean(pooled$x), tolerance = 0.15)
  expect_output(print(report), "2. histogram of x")
  expect_output(print(summary(report)), "signed by a, b.*epsilon 100")
  expect_match(weft_report(made$charter, report, format = "text"), "histogram", ignore.case = TRUE)
  expect_error(weft_report(made$charter, report, format = "pdf"), class = "weft_bad_request")
})

report <- new_report(jsonlite::parse_json('{"results": [
  {"type": "survival", "columns": ["days", "died", "g"], "rows": [
    {"term": "n", "of": [], "estimate": 100000, "low": 99990, "high": 100010},
    {"term": "survival", "of": ["365", "u"], "estimate": 0.9, "low": 0.8, "high": 1},
    {"term": "survival", "of": ["730", "u"], "estimate": 0.7, "low": 0.5, "high": 0.9},
    {"term": "survival", "of": ["365", "v"], "estimate": null, "low": null, "high": null, "note": "too few"}]},
  {"type": "regression", "columns": ["x"], "rows": [
    {"term": "coef", "of": ["x"], "estimate": 2, "low": 1, "high": 3, "se": 0.5, "p": 1e-12},
    {"term": "r2", "of": [], "estimate": 0.4, "low": null, "high": null}]},
  {"type": "count", "columns": [], "rows": [{"term": "n", "of": [], "estimate": 7, "low": 5, "high": 9}]},
  {"type": "later", "columns": [], "rows": [{"term": "z", "of": [], "estimate": null, "low": null, "high": null}]}]}'
), "")

test_that("new fields, terms and types pass through", {
  expect_equal(report$results[[1]]$of_2, c(NA, "u", "u", "v"))
  expect_equal(report$results[[1]]$note, c(NA, NA, NA, "too few"))
  expect_identical(report$results[[2]]$p, c(1e-12, NA))
  expect_identical(report$results[[4]]$estimate, NA_real_)
  expect_output(print(report), " 100000 ")
})

test_that("each type is plotted by its main term, and the device is left as it was", {
  withr::local_pdf(NULL)
  before <- graphics::par("mar", "mfrow")
  shown <- expect_silent(plot(report))
  expect_equal(lapply(shown, function(rows) unique(rows$term)), list("survival", "coef", "n", "z"))
  expect_equal(graphics::par("mar", "mfrow"), before)
  plot(report, 2, main = "Effects")
  expect_equal(graphics::par("usr")[1:2], grDevices::extendrange(c(0, 3), f = 0.04))
  expect_equal(plot(report, 2, term = "r2")[[1]]$estimate, 0.4)
  expect_error(plot(report, 2, term = "mean"), "are coef, r2", class = "weft_bad_request")
  expect_error(plot(report, 5), class = "weft_bad_request")
})
