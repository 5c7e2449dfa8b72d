test_that("the doctor checks a home and each kind of connection, and a problem is no error", {
  made <- loaded()
  sites <- list(a = stepper(made$sites$a), b = made$sites$b)
  expect_true(weft_doctor(made$sites$a)$healthy)
  expect_true(weft_doctor(charter = made$charter, sites = sites)$healthy)
  suppressMessages(weft_pause(made$sites$a))
  problems <- function(diagnosis) {
    expect_false(diagnosis$healthy)
    diagnosis$findings[diagnosis$findings$status == "problem", ]
  }
  expect_match(problems(weft_doctor(made$sites$a))$mend, "weft resume")
  expect_equal(problems(weft_doctor(charter = made$charter, sites = sites))$site, "a")
  expect_equal(spent(made$sites$a), 0)
  refused("either", weft_doctor(made$sites$a, made$charter))
})
