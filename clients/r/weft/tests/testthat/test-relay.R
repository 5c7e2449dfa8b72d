made <- loaded()
a <- stepper(made$sites$a)
run <- function(site, study = by_g, ...) weft_run(made$charter, study, list(a = site, b = made$sites$b), ...)
step <- paste(shQuote(weft_binary()), "step --stream --home", shQuote(made$sites$a))

test_that("mistakes are refused before anything is spent", {
  other <- utils::modifyList(made$charter, list(name = "other"))
  expect_equal(expect_error(weft_run(other, by_g, made$sites), class = "weft_charter_mismatch")$site, "a")
  for (sites in list(list(a = a, c = a), unname(made$sites), list(a = a, `b=true;` = a))) {
    expect_error(weft_run(made$charter, by_g, sites), "once", class = "weft_bad_request")
  }
  expect_error(run(7), "a site must be", class = "weft_bad_request")
  expect_error(run(a, max_bytes = 7), "max-bytes", class = "weft_bad_request")
  expect_error(run(a, out = file.path(made$sites$a, "site.db")), "home", class = "weft_bad_request")
  expect_equal(spent(made$sites$a), 0)
})

test_that("an error in a function, or what is not text, is a lost reply", {
  turns <- numeric()
  flaky <- function(request) {
    turns <<- c(turns, turn_of(request))
    response <- a(request)
    if (length(turns) == 2) stop("the line dropped")
    if (length(turns) == 4) NULL else jsonlite::prettify(response)
  }
  expect_by_g(run(flaky, max_bytes = 1e5))
  expect_equal(turns[1:6], c(0, 1, 1, 2, 2, 3))
})

test_that("a condition has the site's code, and a message that is fit to show", {
  error <- expect_error(run(function(request) error_response("no_data", "\u202e")), class = "weft_no_data")
  expect_identical(c(error$code, error$site, conditionMessage(error)), c("no_data", "a", "a: \\u202e"))
  expect_equal(expect_error(run(function(request) weft_status(tempfile())), class = "weft_bad_request")$site, "a")
})

test_that("a command is a line for the shell or a program, and a login's words are shown", {
  skip_on_os("windows")
  expect_message(expect_by_g(run(weft_command(paste("echo Touch your key >&2;", step)))), "Touch your key")
  expect_by_g(run(weft_command(c(weft_binary(), "step", "--stream", "--home", made$sites$a))))
})

test_that("an option sets the patience with a prompt", {
  skip_on_os("windows")
  withr::local_options(weft.patience = 0.5)
  prompt <- weft_command("printf 'Password: '; cat > /dev/null")
  took <- system.time(error <- expect_error(suppressMessages(run(prompt)), class = "weft_unreachable"))
  expect_match(conditionMessage(error), "^a: .*prompt.*Password:$")
  expect_s3_class(error, "weft_no_response")
  expect_lt(took[["elapsed"]], 15)
})

test_that("an interrupt ends a silent site", {
  skip_if_not(dir.exists("/proc/self"))
  silent <- weft_command(sprintf("echo $$ >&2; sleep 1; kill -INT %d; exec sleep 600", Sys.getpid()))
  pid <- NULL
  keep <- function(said) {
    pid <<- trimws(conditionMessage(said))
    invokeRestart("muffleMessage")
  }
  expect_true(tryCatch(withCallingHandlers(run(silent), message = keep), interrupt = function(cause) TRUE))
  expect_match(pid, "^[0-9]+$")
  # It is gone, or dead and not yet reaped.
  stat <- suppressWarnings(try(readLines(file.path("/proc", pid, "stat")), silent = TRUE))
  expect_false(grepl(") S ", stat, fixed = TRUE))
})

test_that("a run shows progress, saves its release and leaves R's random numbers alone", {
  withr::local_seed(1)
  before <- .Random.seed
  out <- withr::local_tempfile()
  bar <- capture.output(invisible(run(made$sites$a, out = out, progress = TRUE)), type = "message")
  expect_match(bar, "100%", all = FALSE)
  expect_identical(.Random.seed, before)
  expect_true(weft_verify(made$charter, out))
})

test_that("a run that was interrupted goes on where it stopped", {
  study <- c(by_g, epsilon = 99)
  turns <- numeric()
  interrupted_once <- function(request) {
    turns <<- c(turns, turn_of(request))
    if (identical(turns, as.numeric(0:4))) signalCondition(structure(list(), class = c("interrupt", "condition")))
    a(request)
  }
  expect_true(tryCatch(run(interrupted_once, study), interrupt = function(cause) TRUE))
  expect_message(expect_by_g(run(interrupted_once, study)), "Going on from round 4")
  # The second 0 is the check that the site has the same data.
  expect_equal(turns[1:8], c(0:4, 0, 4, 5))
})
