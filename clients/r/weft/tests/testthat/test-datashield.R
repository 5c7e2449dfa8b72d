opal_string <- "^[A-Za-z0-9_.+;:,$-]+$"
method <- function(request) eval(step_call(request, "a"))
error_of <- function(response) jsonlite::parse_json(response)$error

test_that("every byte survives in the characters that Opal takes", {
  text <- rawToChar(as.raw(c(1:255, 36, 52, 49)))
  expect_match(encode_request(text), opal_string, perl = TRUE)
  expect_identical(decode_request(encode_request(text)), charToRaw(text))
  expect_identical(encode_request('{"a-b":1}'), "$7b$22a-b$22:1$7d")
  expect_error(step_call(strrep("a", 640 * 1024), "a"), class = "weft_too_large")
})

test_that("the package declares one method and no other", {
  declared <- read.dcf(system.file("DATASHIELD", package = "weft"))
  expect_identical(trimws(declared[1, ]), c(AggregateMethods = "weft_step_ds"))
})

test_that("the method takes its home from the option alone, and never makes one", {
  home <- tempfile()
  withr::local_envvar(WEFT_HOME = consortium()$sites$a)
  expect_equal(error_of(method("{}"))$code, "not_allowed")
  withr::local_options(weft.home = home)
  expect_match(error_of(method("{}"))$message, "not a home")
  expect_false(file.exists(home))
  expect_false(grepl(basename(home), method("{}")))
  secret <- "$7b$22secret$22:1$7d"
  expect_match(error_of(weft_step_ds(secret))$message, "literal")
  expect_match(error_of(weft_step_ds("$7"))$message, "not encoded")
})

test_that("the method runs a study under the server's name for the caller, and no kernel job", {
  made <- loaded()
  servers <- lapply(made$sites, function(home) {
    function(request) withr::with_options(list(weft.home = home, weft.caller = "-opal"), method(request))
  })
  expect_by_g(weft_run(made$charter, by_g, servers))
  log <- weft_log(made$sites$a)
  expect_equal(log$caller[log$event == "study"], "-opal")
  psi <- '{"session":"s","turn":0,"inbox":[],"job":{"purpose":"x"},"input":{"ids":["p1"]}}'
  expect_equal(error_of(servers$a(psi))$code, "bad_request")
})

test_that("the demo study runs through DSLite although replies are lost", {
  skip_if_not_installed("DSI")
  skip_if_not_installed("DSLite")
  demo <- weft_example()
  sent <- character()
  # DSLite's servers share this process's options, so each sets its own for the length of a call.
  server <- R6::R6Class(inherit = DSLite::DSLiteServer, public = list(home_option = NULL))
  server$set("public", "aggregate", function(sid, expr) {
    sent <<- c(sent, if (is.language(expr)) expr[[2]] else str2lang(expr)[[2]])
    reply <- withr::with_options(list(weft.home = self$home_option), super$aggregate(sid, expr))
    if (length(sent) %% 7 == 0) stop("the reply was lost")
    reply
  })
  servers <- list2env(lapply(demo$sites, function(home) {
    one <- server$new(config = DSLite::defaultDSConfiguration(include = "weft"))
    one$home_option <- home
    one
  }))
  withr::local_options(datashield.env = servers)
  connections <- sapply(names(demo$sites), function(name) DSI::dsConnect(DSLite::DSLite(), name = name, url = name))

  report <- eval(Find(function(block) "connections" %in% all.names(block), manual_blocks()))
  packaged <- function(name) utils::read.csv(system.file("extdata", name, package = "weft"))
  truth <- nrow(merge(packaged("clinic.csv"), packaged("insurer.csv")))
  expect_lt(abs(cell_counts(report) - truth), 150)
  expect_equal(spent(demo$sites$clinic), 1.5)
  expect_equal(sum(duplicated(sent[-(1:2)])), length(sent) %/% 7)
  expect_true(all(grepl(opal_string, sent, perl = TRUE)))
  expect_lt(max(nchar(sent)), 640 * 1024)
  expect_equal(weft_run(demo$charter, demo$study, demo$sites)$rows, report$rows)

  expect_error(weft_run(demo$charter, demo$study, connections, max_bytes = 2^20), class = "weft_too_large")
  suppressMessages(weft_pause(demo$sites$insurer))
  expect_error(weft_run(demo$charter, demo$study, connections), "^insurer", class = "weft_not_allowed")
})
