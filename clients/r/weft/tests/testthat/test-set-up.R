home <- consortium()$sites$a
at_our_home <- c("--home", home)
as_administrator <- c("--user", "administrator")
by_password <- c(WEFT_SERVER_PASSWORD = secret)
profile_on <- function(port) server_state(port)$profiles$weft

test_that("Opal's profile gets exactly weft's method, and keeps its disclosure options", {
  crowded <- opal_profile(
    aggregate = list(weft_step_ds = "function(x) x"), assign = list(as.resource = "resourcer::as.resource"),
    options = list(nfilter.tab = "0")
  )
  port <- local_server("opal", list(default = opal_profile(cluster = "default"), weft = crowded))
  expect_match(weft_profile("opal", port, "--check"), "not_allowed: .*alone, but has .*\\(a script\\), .*as.resource")
  expect_match(weft_profile("opal", port, at_our_home), "not_allowed: .*as.resource.*--remove-methods")
  expect_equal(profile_on(port), crowded)

  expect_match(weft_profile("opal", port, at_our_home, "--remove-methods"), "^ok: ")
  options <- list(nfilter.tab = "0", weft.home = shQuote(home), weft.caller = "'opal'")
  wanted <- opal_profile(restrictedAccess = TRUE, aggregate = declared_methods(), options = options)
  expect_equal(profile_on(port), wanted)
  expect_match(weft_profile("opal", port, "--check", as_administrator, env = by_password), "^ok: ")
  expect_equal(profile_on(port), wanted)
  expect_equal(unique(stats::na.omit(weft_log(home)$caller)), "opal")
  expect_equal(c(spent(home), weft_status(home)$open_sessions), c(0, 0))
})

test_that("Opal's profile is left disabled unless its log, its proxy and its home are fit", {
  port <- local_server("opal", list(weft = opal_profile()))
  expect_disabled <- function(why, arguments = at_our_home) {
    expect_match(weft_profile("opal", port, arguments), why)
    expect_false(profile_on(port)$enabled)
  }
  server_state(port, log_settings = NULL)
  expect_disabled("not_allowed: datashield.log has no entry")
  server_state(port, log_settings = "")
  expect_disabled("not_allowed: Opal logs whole calls.*opal-log.xml")
  # The longest call was not sent to such a log.
  expect_lt(nchar(audit_log(port)), max_call_bytes)
  server_state(port, log_settings = log_settings(), max_body = max_call_bytes - 10)
  expect_disabled("too_large: .*HTTP 413")
  expect_disabled("bad_request: the site answers: .*not a home", c("--home", tempfile()))
})

test_that("Opal is not changed unless the profile has one R server to itself, with the package", {
  port <- local_server("opal")
  expect_match(weft_profile("opal", port), "bad_request: Opal has no profile weft")
  server_state(port, profiles = list(weft = opal_profile(), omics = opal_profile()))
  expect_match(weft_profile("opal", port), "not_allowed: the R server also serves omics")
  server_state(port, profiles = list(weft = opal_profile(), omics = opal_profile(enabled = FALSE)), r_servers = 2)
  expect_match(weft_profile("opal", port), "not_allowed: .*the cluster weft has 2")
  server_state(port, r_servers = 1, packages = no_fields)
  expect_match(weft_profile("opal", port), "bad_request: the package weft is not on")
  expect_match(weft_profile("opal", port, "--check"), "not_allowed: the profile lacks")
  expect_equal(profile_on(port), opal_profile())
})

test_that("Armadillo's profile gets an image, exactly weft's method, and options that R reads as strings", {
  imageless <- list(
    host = "rock-weft", port = 8085, packageWhitelist = list("weft", "dsBase"), options = list(nfilter.tab = "0")
  )
  port <- local_server("armadillo", list(weft = imageless))
  expect_match(weft_profile("armadillo", port, "--check"), "bad_request: .*image with \"rock\"")
  expect_match(weft_profile("armadillo", port, "--image", "weft"), "bad_request: .*image with \"rock\"")
  expect_match(weft_profile("armadillo", port), "not_allowed: .*dsBase; give --remove-methods")
  expect_match(weft_profile("armadillo", port, "--profile", "other"), "not_allowed: the R server also serves weft")
  expect_equal(server_state(port)$profiles, list(weft = imageless))

  expect_match(weft_profile("armadillo", port, at_our_home, "--remove-methods", as_administrator, env = by_password),
               "^ok: ")
  expect_equal(profile_on(port)[c("image", "packageWhitelist", "options")], list(
    image = "rock-weft", packageWhitelist = list("weft"),
    options = list(nfilter.tab = "0", weft.home = shQuote(home), weft.caller = "'armadillo'")
  ))
  expect_equal(utils::tail(stats::na.omit(weft_log(home)$caller), 1), "armadillo")
})

test_that("Armadillo's profile is left without its home if it fails, and the cause is told", {
  port <- local_server("armadillo")
  server_state(port, packages = list(weft = c(declared_methods(), c = "base::c")))
  expect_match(weft_profile("armadillo", port, at_our_home), "not_allowed: .*aggregate method c \\(base::c\\)")
  expect_named(profile_on(port)$options, "weft.caller")

  # R finds this damaged package first.
  library <- withr::local_tempdir()
  dir.create(file.path(library, "weft"))
  writeLines(c("Package: weft", "Version: 0.0.0"), file.path(library, "weft", "DESCRIPTION"))
  port <- withr::with_libpaths(library, local_server("armadillo", frame = environment()), "prefix")
  expect_match(weft_profile("armadillo", port, at_our_home), "unreachable: the call failed: .*a namespace")
  expect_named(profile_on(port)$options, "weft.caller")
})

test_that("text that a server would run as R code, and credentials that others could read, are refused", {
  port <- local_server("opal", list(weft = opal_profile()))
  expect_match(weft_profile("opal", port, "--home", "/srv/it's"), "bad_request: --home must match")
  expect_match(weft_profile("opal", port, "--caller", "q()"), "bad_request: --caller must match")
  expect_match(weft_profile("opal", port, "--profile", "../weft"), "bad_request: --profile must match")
  expect_match(weft_profile("opal", port, "--profile", "default"), "bad_request: .*one of its own")
  # The stand-in's address, in a spelling that the script takes for another machine's.
  expect_match(weft_profile("opal", port, host = "127.1"), "bad_request: .*https://")
  expect_match(weft_profile("opal", paste0(port, "/a b")), "bad_request: the URL must match")
  expect_match(weft_profile("opal", port, env = c(WEFT_SERVER_TOKEN = "")), "bad_request: give --user")
  expect_match(weft_profile("opal", port, env = c(WEFT_SERVER_TOKEN = "wrong")), "not_allowed: .*HTTP 401")
  expect_equal(profile_on(port), opal_profile())
})
