\name{weft_to_fixed}
\alias{weft_to_fixed}
\alias{weft_from_fixed}
\title{Fixed-Point Values}
\description{Convert between numbers and the integers that \code{\link{weft_compute}} works on.}
\usage{
weft_to_fixed(x, bits)
weft_from_fixed(x, bits)
}
\arguments{
\item{x}{Finite numbers; or for \code{weft_from_fixed}, opened integers. A share alone stands for no value.}
\item{bits}{The number of fractional bits. A product has the sum of its factors' bits, less its \code{shift}.}
}
\value{
\code{weft_to_fixed} returns \code{x * 2^bits}, rounded with ties to even, as decimal strings.
\code{weft_from_fixed} returns \code{x / 2^bits} as doubles. Both keep a matrix's shape.
}
\examples{
weft_to_fixed(c(1.5, -0.25), 60)
weft_from_fixed("98304", 16)
}
