test_that("linking is charged once, and its overlap is in every report", {
  made <- loaded()
  other <- utils::modifyList(made$charter, list(name = "other"))
  expect_error(weft_link(other, made$sites), class = "weft_charter_mismatch")
  overlaps <- weft_link(made$charter, made$sites)
  expect_identical(c(overlaps$site_1, overlaps$site_2), c("a", "b"))
  # At this link_epsilon the noise passes 10 less than once in a billion runs.
  expect_lte(abs(overlaps$estimate - nrow(pooled)), 10)
  expect_identical(weft_link(made$charter, made$sites), overlaps)
  expect_equal(spent(made$sites$a), 5)
  report <- weft_run(made$charter, by_g, made$sites)
  expect_identical(report$overlaps, overlaps)
  expect_output(print(report), "Patients that the sites share")
})

test_that("a suppressed overlap is NA, and no overlaps are no rows", {
  suppressed <- from_json('[{"sites": ["a", "b"], "estimate": null, "low": 0, "high": 9}]')
  expect_identical(unlist(overlap_frame(suppressed)[3:5]), c(estimate = NA, low = 0, high = 9))
  expect_identical(dim(overlap_frame(list())), c(0L, 5L))
})

test_that("a model may waive the overlap", {
  made <- consortium(capacity = 200)
  weft_load(made$sites$a, left[1:10, ], "id")
  weft_load(made$sites$b, right, "id")
  expect_error(weft_glm(x ~ g, "linear", made$charter, made$sites), class = "weft_no_data")
  expect_warning(weft_glm(x ~ g, "linear", made$charter, made$sites, require_overlap = FALSE), "too few")
})

test_that("a site that is left out needs no connection, and is never called", {
  made <- loaded()
  pair <- c("a", "b")
  charter <- c(made$charter, list(population = pair))
  charter$sites$c <- list(key = weft_init(tempfile("c"), "c"), capacity = 40)
  for (home in made$sites) suppressMessages(weft_adopt(home, charter))
  calls <- 0
  with_c <- c(made$sites, c = function(request) calls <<- calls + 1)

  expect_identical(nrow(weft_link(charter, with_c, among = pair)), 1L)
  report <- weft_run(charter, c(by_g, list(sites = pair)), made$sites)
  expect_by_g(report)
  expect_output(print(report), "Only a, b take part in the study. It covers the patients who are at a, b.")
  expect_length(coef(weft_glm(x ~ g, "linear", charter, with_c, among = pair)), 2)
  expect_error(weft_run(charter, by_g, made$sites), "give each of", class = "weft_bad_request")
  expect_identical(calls, 0)
  expect_equal(spent(made$sites$a), 205)
})
