\name{weft_status}
\alias{weft_status}
\alias{weft_approve}
\alias{weft_policy}
\alias{weft_pause}
\alias{weft_resume}
\alias{weft_cancel}
\alias{weft_log}
\alias{weft_audit}
\alias{weft_export}
\alias{weft_backup}
\alias{weft_restore}
\alias{weft_anchor}
\title{Oversee a Site}
\description{The commands by which a custodian stays in charge. Each runs the weft command of the same name.}
\usage{
weft_status(home)
weft_approve(home, study = NULL, dry_run = FALSE, revoke = FALSE, link = FALSE, pending = NULL)
weft_policy(home, approval)
weft_pause(home)
weft_resume(home)
weft_cancel(home)
weft_log(home, out = NULL)
weft_audit(charter, log)
weft_export(home, id, out, charter = FALSE)
weft_backup(home, file, recipients = NULL)
weft_restore(home, file, identity = NULL, key_command = NULL)
weft_anchor(home, command = NULL, catch_up = FALSE, remove = FALSE, lost = FALSE)
}
\arguments{
\item{home}{The site's folder. For \code{weft_restore}, one that holds no site.}
\item{study}{The path of a TOML or JSON file, or a \link[=weft-package]{list}.}
\item{dry_run}{Whether only to show the study in plain words. Otherwise it is approved without a question.}
\item{link}{Approve linking the sites, in place of a study.}
\item{pending}{The id of a study that \code{weft_status} lists as awaiting approval, in place of a study.}
\item{revoke}{Whether to withdraw the approval.}
\item{approval}{\code{"required"} to run only approved studies, or \code{"none"}.}
\item{out}{Where to save the signed log, or the release. It replaces only an empty file or another of its kind, and
  nothing in a home.}
\item{charter}{For \code{weft_audit}, a path or a list. For \code{weft_export}, whether to save the charter that the
  release verifies against instead.}
\item{log}{A file that \code{weft_log} saved.}
\item{id}{A release's id, or its start.}
\item{file}{The backup. It holds the site's secret key and its patients' data.}
\item{recipients}{Public keys of age to encrypt the backup to. Without any it is unencrypted.}
\item{identity}{For an encrypted backup, the file of a recipient's secret key.}
\item{key_command}{For a backup of a \link[=weft_seal]{sealed} home, the line for the shell that prints its key.}
\item{command}{A line for the shell that keeps a record of the site's debits and rounds outside the home.}
\item{catch_up}{Whether to enter what that record has and the home has lost, as after a restore.}
\item{remove}{Whether to go on without the anchor. Give just one of \code{command}, \code{catch_up} and \code{remove}.}
\item{lost}{Whether to remove an anchor that is gone for good, although it can't confirm the home.}
}
\details{A paused site refuses every request, and a restored site starts paused. \code{weft_cancel} erases all sessions.}
\value{
\code{weft_status} returns a list with the \code{budget} and data frames of \code{releases} and \code{unfinished}
studies. \code{weft_log} returns a data frame with a row for each event. \code{weft_audit} returns \code{TRUE} or
fails. \code{weft_export} returns \code{out} invisibly. The others show what they did as a message, and return that
text invisibly.
}
\examples{
demo <- weft_example()
weft_policy(demo$sites$clinic, "required")
weft_approve(demo$sites$clinic, demo$study)
weft_status(demo$sites$clinic)
weft_log(demo$sites$clinic)[c("time", "event")]
}
