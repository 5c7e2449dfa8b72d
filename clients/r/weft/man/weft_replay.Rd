\name{weft_replay}
\alias{weft_replay}
\alias{weft_disclose}
\title{Check a Site's Conduct}
\description{
Under a charter with \code{auditable = TRUE}, each custodian discloses the site's sessions before the next load. An
auditor replays each site that has an opening in the folder, against its peers' envelopes.
}
\usage{
weft_disclose(home, folder, recipients = NULL)
weft_replay(charter, folder, identity = NULL)
}
\arguments{
\item{home}{The site's folder.}
\item{folder}{It gets two files for each site. The opening holds the patients' data and the secret of their noise.}
\item{recipients}{Public keys of age to encrypt the opening to. Without any it is unencrypted.}
\item{charter}{The path of a TOML or JSON file, or a \link[=weft-package]{list}.}
\item{identity}{For encrypted openings, the file of a recipient's secret key.}
}
\value{
\code{weft_replay} returns a list by site, each with its \code{conduct} and data frames of \code{snapshots} and
\code{sessions}. A conduct is \code{"followed"}, \code{"unconfirmed"} or \code{"deviated"}, and none is an error.
}
