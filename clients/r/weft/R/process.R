# Child processes whose pipes never block, so that one R process can keep several busy.

spawn <- function(command, verbatim = FALSE) {
  # processx draws from R's generator, which would shift the user's own numbers by how often a call was retried.
  user <- globalenv()
  seed <- user$.Random.seed
  if (!is.null(seed)) on.exit(user$.Random.seed <- seed)
  child <- new.env()
  child$process <- processx::process$new(
    command[1], command[-1],
    stdin = "|", stdout = "|", stderr = "|", encoding = "UTF-8", windows_verbatim_args = verbatim
  )
  child$stderr <- ""
  enqueue(child, raw())
}

enqueue <- function(child, bytes) {
  child$input <- bytes
  child$written <- 0
  child
}

is_writing <- function(child) child$written < length(child$input)

# Writes what the pipe will take, and returns what has come out.
pump <- function(child) {
  while (is_writing(child)) {
    part <- child$input[(child$written + 1):min(length(child$input), child$written + 2^16)]
    left <- tryCatch(length(child$process$write_input(part)), error = function(cause) NA)
    # A child that stops reading says why in its output.
    child$written <- if (is.na(left)) Inf else child$written + length(part) - left
    if (!identical(left, 0L)) break
  }
  output <- child$process$read_output()
  child$stderr <- paste0(child$stderr, child$process$read_error())
  output
}

await <- function(children) {
  pipes <- lapply(children, function(child) {
    list(child$process$get_output_connection(), child$process$get_error_connection())
  })
  open <- Filter(processx::conn_is_incomplete, unlist(pipes, recursive = FALSE))
  # processx can't wait for room in a pipe.
  if (length(open) > 0) processx::poll(open, if (any(vapply(children, is_writing, NA))) 1 else 200)
}

run_to_end <- function(command, input = raw()) {
  child <- enqueue(spawn(command), input)
  on.exit(child$process$kill())
  parts <- list()
  while (child$process$is_incomplete_output() || child$process$is_incomplete_error()) {
    if (!is_writing(child)) close(child$process$get_input_connection())
    await(list(child))
    parts[[length(parts) + 1]] <- pump(child)
  }
  child$process$wait()
  list(status = child$process$get_exit_status(), stdout = paste(parts, collapse = ""), stderr = child$stderr)
}
