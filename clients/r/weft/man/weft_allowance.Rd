\name{weft_allowance}
\alias{weft_allowance}
\title{Ask What Is Left of Your Allowance}
\description{
Asks each site what you have spent there, and what is left. It is free, and needs a charter that has analysts.
}
\usage{
weft_allowance(charter, sites, among = NULL, analyst = NULL)
}
\arguments{
\item{charter, sites, analyst}{As in \code{\link{weft_run}}.}
\item{among}{The names of the sites to ask, which include the compute pair. The default is all.}
}
\value{
A data frame with a row for each \code{site}. It has your name in \code{analyst}, and your \code{spent_epsilon},
\code{allowance_epsilon} and \code{left_epsilon}. The last two are \code{NA} if the charter sets you no allowance.
Everyone together has spent \code{site_spent_epsilon} of \code{total_epsilon}, which binds you too. Each has a
counterpart for delta.
}
\examples{
\dontrun{
weft_allowance("charter.toml", sites, analyst = "~/weft-analyst")
}
}
