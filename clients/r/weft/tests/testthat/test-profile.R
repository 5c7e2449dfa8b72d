local_profile <- function(listing, frame = parent.frame()) local_driver(list(dsListMethods = listing), frame)

methods_of <- function(...) data.frame(name = names(c(...)), value = unname(c(...)))

test_that("wrappers and readers of files are found under any name", {
  safe <- c(weft_step_ds = "weft::weft_step_ds", listDS = "dsBase::listDS", f = "function(x) list(n = c(length(x)))")
  wrapping <- c(c = "dsBase::vectorDS", wrap = "base::list", join = "base:::`c`")
  reading <- c(get = "base::readRDS", read.csv = "other::f", x = "readr::read_file", peek = "function(p) scan (p, '')")
  all <- methods_of(safe, wrapping, reading)
  expect_equal(unsafe_methods(all, "aggregate", "a"), names(c(wrapping, reading)))
  expect_equal(unsafe_methods(all, "assign", "a"), names(reading))
  expect_length(unsafe_methods(data.frame(), "assign", "a"), 0)
  expect_error(unsafe_methods(all["name"], "assign", "a"), "lacks", class = "weft_not_allowed")
})

test_that("a profile is refused before any site is called", {
  made <- loaded()
  sites <- list(a = made$sites$a, b = as_connection())
  for (unsafe in c("aggregate", "assign")) {
    local_profile(function(connection, type) if (type == unsafe) methods_of(r = "base::readLines") else data.frame())
    expect_error(weft_run(made$charter, by_g, sites), paste0("^b: .* ", unsafe, " .*: r;"), class = "weft_not_allowed")
  }
  expect_error(weft_link(made$charter, sites), class = "weft_not_allowed")
  local_profile(function(connection, type) methods_of(meanDS = "dsBase::meanDS"))
  expect_error(weft_run(made$charter, by_g, sites), "^b: .*lacks the method weft_step_ds", class = "weft_not_allowed")
  local_profile(function(connection, type) stop("forbidden"))
  expect_error(weft_run(made$charter, by_g, sites), "can't be listed: forbidden", class = "weft_unreachable")
  expect_equal(weft_status(made$sites$a)$open_sessions, 0)
})
