\name{weft_example}
\alias{weft_example}
\title{Two Sites to Try}
\description{Makes the homes of a clinic and an insurer, each with 4,400 patients loaded.}
\usage{weft_example(folder = tempfile("weft"))}
\arguments{\item{folder}{A folder that does not exist yet.}}
\value{A list of \code{charter}, \code{study} and \code{sites}, as \code{\link{weft_run}} takes them.}
\source{
The RAND Health Insurance Experiment, collected by the RAND Corporation and in the public domain, by way of
statsmodels. The ids and the split between two sites are made up.
}
\examples{
demo <- weft_example()
weft_plan(demo$charter, demo$study)
}
