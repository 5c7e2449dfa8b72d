test_that("a home that the session may not write in is named as the cause, without its path", {
  # Not even root can make a file there.
  skip_if_not(dir.exists("/proc/self"))
  withr::local_options(weft.home = "/proc/self")
  local_binding("security_label", function() "r-base (enforce)")
  error <- from_json(weft_step_ds("$7b$7d"))$error
  expect_equal(error$code, "not_allowed")
  expect_match(error$message, "may not write in the home; .*AppArmor's profile r-base")
  expect_false(grepl("proc", error$message))
})

test_that("another refusal is left as it is, and leaves no file", {
  home <- consortium()$sites$a
  before <- dir(home, all.files = TRUE)
  withr::local_options(weft.home = home)
  expect_equal(from_json(weft_step_ds("$7b$7d"))$error$code, "bad_request")
  expect_equal(dir(home, all.files = TRUE), before)
})

test_that("a binary that the session may not start is blamed on a confining profile, if there is one", {
  folder <- withr::local_tempdir()
  binary <- file.path(folder, "weft")
  writeLines("not executable", binary)
  writeLines(paste0(digest::digest(file = binary, algo = "sha256"), "  weft"), file.path(folder, "SHA256SUMS"))
  withr::local_envvar(WEFT_BINARY = binary)
  withr::local_options(weft.home = folder)
  error_under <- function(label) {
    local_binding("security_label", function() label)
    from_json(weft_step_ds("$7b$7d"))$error
  }
  expect_equal(error_under("r-base (enforce)")$code, "bad_binary")
  expect_match(error_under("r-base (enforce)")$message, "AppArmor's profile r-base")
  for (label in c("", "unconfined", "r-base (complain)", "docker-default (enforce)")) {
    expect_match(error_under(label)$message, "gives the cause$")
  }
})
