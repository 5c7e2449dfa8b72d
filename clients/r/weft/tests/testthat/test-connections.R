long_request <- paste0('{"padding":"', strrep("a", 600000), '"}')

test_that("the stand-in refuses what Opal's parser refuses, and takes every byte as weft encodes it", {
  port <- local_opal(tempfile())
  connection <- opal_connection(port)
  send <- function(script) unserialize(http(port, "POST", paste0(connection$path, "/aggregate"), script))
  for (text in c("", "a b", "a/b", "a=", "{}", "[1]", "a\\\\n", "\u00e9")) {
    expect_error(send(paste0('weft_step_ds("', text, '")')), "lexical error")
  }
  for (script in c('"a"', 'weft_step_ds("a") + 1', 'weft::weft_step_ds("a")', 'weft_step_ds("a",)')) {
    expect_error(send(script), "expected")
  }
  expect_error(send('weft_step_ds(c("a"))'), "no aggregate method c")
  expect_match(send(deparse(step_call(rawToChar(as.raw(1:255)), "a"))), "not a home")
})

test_that("a study runs through Opal although replies are lost, and leaves its audit log small and complete", {
  local_driver(opal_driver)
  made <- loaded()
  ports <- lapply(made$sites, local_opal, environment())
  server_state(ports$a, lost = c(2, 5))
  expect_by_g(weft_run(made$charter, by_g, lapply(ports, opal_connection)))
  expect_equal(spent(made$sites$a), 105)

  replies <- vapply(ports, function(port) server_state(port)$replies, 0)
  expect_gt(replies[["a"]], 5)
  entries <- strsplit(audit_log(ports$a), "\n")[[1]]
  expect_length(entries, 2 * replies[["a"]])
  expect_lt(max(nchar(entries)), 1000)
  expect_match(entries, "weft_step_ds\\(.*\\$22session\\$22:.*\\$22turn\\$22:[0-9]")
})

test_that("a server's error keeps its cause, however long the call that it quotes", {
  local_driver(opal_driver)
  broken <- opal_profile(aggregate = list(weft_step_ds = "absent::weft_step_ds"))
  connections <- list(b = opal_connection(local_server("opal", list(weft = broken))))
  message <- conditionMessage(datashield_exchange(connections, list(b = long_request))$b)
  expect_match(message, "^The command 'weft_step_ds\\(\"...\"\\)' failed: .*no package called .absent")
})

test_that("a long message keeps both ends, however it is raised", {
  kept <- function(code) conditionMessage(try_driver(code))
  long <- paste("start", strrep("\u00e9 ", 10000), "cause")
  for (message in list(kept(stop(long)), kept(stop(simpleError(long))), kept(stop("start", long, call. = FALSE)))) {
    expect_match(message, "^start.* \\.\\.\\. .*cause$")
    expect_lt(nchar(message), 1100)
  }
  expect_equal(kept(stop("outer", 1 + "inner")), kept(1 + "inner"))
  expect_equal(kept(withCallingHandlers(stop("first"), error = function(cause) 1 + "second")), kept(1 + "second"))
  expect_equal(kept(stop("a \u202e b")), "a \\u202e b")
})

test_that("one server's failure spares the others' replies, and a server that is done is kept alive", {
  polls <- 0
  kept_alive <- character()
  local_binding("keep_alive_seconds", 0.03)
  local_driver(list(
    dsIsAsync = function(connection) list(aggregate = TRUE),
    dsAggregate = function(connection, call, async) if (connection$name == "down") stop("refused") else connection$name,
    dsIsCompleted = function(result) result == "quick" || (polls <<- polls + 1) > 3,
    dsFetch = toupper,
    dsKeepAlive = function(connection) kept_alive <<- c(kept_alive, connection$name)
  ))
  connections <- sapply(c("quick", "down", "slow"), function(name) as_connection(name = name), simplify = FALSE)
  replies <- datashield_exchange(connections, list(quick = "{}", down = "{}", slow = "{}"))
  expect_equal(replies, list(quick = "QUICK", down = simpleError("refused"), slow = "SLOW"))
  expect_equal(kept_alive, c("quick", "down"))
})

test_that("the servers' own drivers run a study, and keep an error's cause", {
  skip_if_not_installed("DSOpal")
  skip_if_not_installed("DSMolgenisArmadillo")
  made <- loaded()
  opal <- local_opal(made$sites$a)
  options <- list(weft.home = shQuote(made$sites$b))
  profile <- list(image = "rock", packageWhitelist = list("weft"), options = options)
  armadillo <- local_server("armadillo", list(weft = profile))
  # opalr takes plain HTTP only under this name, and warns of it.
  connect <- function(driver, name, port) {
    login <- list(username = "administrator", password = secret, token = "", url = paste0("http://localhost:", port))
    suppressWarnings(do.call(DSI::dsConnect, c(list(driver, name = name, profile = "weft"), login)))
  }
  connections <- list(a = connect(DSOpal::Opal(), "a", opal))
  connections$b <- connect(DSMolgenisArmadillo::armadillo(), "b", armadillo)
  expect_by_g(weft_run(made$charter, by_g, connections))

  broken <- list(weft_step_ds = "absent::weft_step_ds")
  server_state(opal, profiles = list(weft = opal_profile(aggregate = broken)))
  server_state(armadillo, packages = list(weft = broken))
  connections$a <- connect(DSOpal::Opal(), "a", opal)
  for (reply in datashield_exchange(connections, list(a = long_request, b = long_request))) {
    expect_match(conditionMessage(reply), "no package called .absent")
  }
})
