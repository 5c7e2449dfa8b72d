\name{weft_binary}
\alias{weft_binary}
\title{The Checked Binary}
\description{
Finds this platform's binary in the package, or the one that the environment variable \code{WEFT_BINARY} names.
}
\details{
Before the first call, and whenever the file has changed, its SHA-256 must be the one that the \code{SHA256SUMS} in its
folder lists for its name. Its \code{capabilities} must then have the formats and commands that the package needs.
Otherwise every function fails with \code{weft_bad_binary}. The checks cannot be turned off.
}
\usage{weft_binary()}
\value{The binary's path.}
\examples{weft_binary()}
