Sys.setenv(WEFT_RUNS = tempfile("runs"))

# The tool that `make clients` names. With its key and its epoch fixed, a home's noise is the same in every run.
seed <- function(...) {
  testthat::skip_if(Sys.getenv("WEFT_TEST_SEED") == "", "these tests need seeded noise")
  processx::run(Sys.getenv("WEFT_TEST_SEED"), c(...))$stdout
}

# Two small sites. At an epsilon of 100 a count is exact but for a chance below 1e-10.
consortium <- function(ids = "text", columns = NULL, capacity = 40, seeded = FALSE) {
  folder <- tempfile("sites")
  dir.create(folder)
  sites <- list(a = file.path(folder, "a"), b = file.path(folder, "b"))
  keys <- Map(weft_init, sites, names(sites))
  if (seeded) keys <- Map(function(home, byte) seed("key", home, byte), sites, seq_along(sites))
  charter <- list(
    name = "test", ids = ids,
    sites = lapply(keys, function(key) list(key = key, capacity = capacity)),
    privacy = list(epsilon = 100, delta = 1e-9, total_epsilon = 10000, total_delta = 1e-5, link_epsilon = 5),
    columns = c(list(x = list(site = "a", bounds = c(0, 10)), g = list(site = "b", levels = c("u", "v"))), columns)
  )
  for (home in sites) suppressMessages(weft_adopt(home, charter))
  list(charter = charter, sites = sites)
}

left <- data.frame(id = paste0("p", 1:30), x = (1:30) %% 11)
right <- data.frame(id = paste0("p", 11:40), g = factor(rep(c("u", "v", "v"), 10)))
pooled <- merge(left, right)
by_g <- list(statistics = list(list(type = "table", columns = "g")))

loaded <- function() {
  made <- consortium()
  weft_load(made$sites$a, left, "id")
  weft_load(made$sites$b, right, "id")
  made
}

# A site as a function that starts the binary for each request.
stepper <- function(home) {
  force(home)
  function(request) {
    path <- withr::local_tempfile()
    writeLines(request, path)
    processx::run(weft_binary(), c("step", "--home", home), stdin = path, error_on_status = FALSE)$stdout
  }
}

refused <- function(why, code) testthat::expect_error(code, why, class = "weft_bad_request")

turn_of <- function(request) jsonlite::parse_json(request)$turn

spent <- function(home) weft_status(home)$budget$spent_epsilon

cell_counts <- function(report, at = 1) report$results[[at]]$estimate[report$results[[at]]$term == "n"]

expect_by_g <- function(report) testthat::expect_equal(cell_counts(report), as.vector(table(pooled$g)))

# From 16 hex digits each, as bit64 lays them out.
integer64 <- function(...) {
  bytes <- lapply(c(...), function(hex) as.raw(strtoi(substring(hex, seq(1, 15, 2), seq(2, 16, 2)), 16)))
  structure(readBin(unlist(bytes), "double", length(bytes), endian = "big"), class = "integer64")
}

# The R blocks of the manual's page, which the build puts beside the tests.
manual_blocks <- function() {
  lines <- readLines(testthat::test_path("r.md"), encoding = "UTF-8")
  ends <- which(lines == "```")
  lapply(which(lines == "```r"), function(start) parse(text = lines[(start + 1):(min(ends[ends > start]) - 1)]))
}

# A site with just these columns.
site_with <- function(columns, capacity = 40, ...) {
  made <- consortium(capacity = capacity)
  made$charter$columns <- lapply(columns, c, site = "a")
  suppressMessages(weft_adopt(made$sites$a, c(made$charter, list(...))))
  made$sites$a
}
