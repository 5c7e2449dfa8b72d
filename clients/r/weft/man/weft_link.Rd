\name{weft_link}
\alias{weft_link}
\title{Link the Sites and See Their Overlap}
\description{
Links the sites for the charter's \code{link_epsilon}, unless they are linked already, and gives the noisy number of
patients that each two have in common. A repeat gives the same figures, free. An overlap far below what you expect
suggests that a site loaded the wrong ids.
}
\usage{
weft_link(charter, sites, max_bytes = NULL, progress = interactive(),
          among = NULL, analyst = NULL)
}
\arguments{
\item{charter, sites, max_bytes, progress, analyst}{As in \code{\link{weft_run}}.}
\item{among}{The names of the sites to link, which include the compute pair. The default is all.}
}
\value{
A data frame with \code{site_1}, \code{site_2}, \code{estimate}, and its 95\% interval from \code{low} to \code{high}.
An estimate that the charter's rules suppress is \code{NA}.
}
\examples{
demo <- weft_example()
weft_link(demo$charter, demo$sites)
}
