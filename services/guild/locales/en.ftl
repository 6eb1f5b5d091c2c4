### The ids are the keys of a team's wording.json5, and the variables are its placeholders. Both are public: add to
### them, and rename none. src/wording/phrase.rs lists them.

## What begins every post

emblem = 🔔

## News of a submission

report =
    { $reference } · { $title }
    { "**" }GEO score { $total }/100 ({ $grade })**

    { $breakdown }
storyReceived =
    { $reference } · { $title }
    A story by { $persona }. Stories have no GEO score.
problems = Fix these before review:
changes = What the author changed: { $changes }
voided = The text has changed, so earlier reviews and approvals of { $id } no longer count.
returnedLow = { $id } is returned: it needs { $mark } points. Send the new text in this thread, or with `RESUBMIT: { $id }`.
returnedFaulty = { $id } is returned. Fix the listed problems, then send the new text in this thread, or with `RESUBMIT: { $id }`.
reviewRequest = { $reviewer }, please review { $reference } ({ $title }) within { $hours ->
        [one] { $hours } hour
       *[other] { $hours } hours
    }. Check that it fits the guild, that its facts are right, and that it reads well. `/review { $id }` shows the text. Answer with `/review { $reference } approve`, `changes` or `reject`, followed by your review, or `decline` to pass it on. A review of { $characters } characters or more earns { $points } P.
storyCriteria = Also rate how well it matches its persona, from 0 to 100, as in `approve consistency=85`.
reminder = { $reviewer }, a reminder: { $reference } still waits for your review.
lapsed = { $reviewer } did not review { $id } in time, so it passes to someone else.
tooFewReviewers = { $id } needs { $missing ->
        [one] { $missing } more reviewer
       *[other] { $missing } more reviewers
    }, and nobody is eligible. It waits, and the owners have been told.
approves = { $reviewer } approves { $reference } ({ $given } of { $needed }). { $feedback }
asksChanges = { $reviewer } asks for changes, so { $reference } is back with its author. { $feedback }
rejects = { $by } rejects { $reference }. { $reason }
opinion = { $report }
needsPerson = Because of these remarks, a person must give the final approval of { $id }.
awaitsApproval = { $reference } ({ $title }) has passed review, and waits for the final approval.
awaitsCountersign = { $by } approves { $reference } ({ $title }). It waits for an owner to countersign.
approved = { $by } approves { $reference } for publication.
withdrawn = { $id } is withdrawn.
retrying = { $id } is being tried again.
publishFailed = { $id } is approved, but its push is not confirmed: { $cause }. It will be tried again automatically. To try now, send `/admin retry { $id }`.
publishGivenUp = The push of { $id } is still not confirmed: { $cause }. Fix that, then send `/admin retry { $id }`.
pathTaken = { $id } is returned: the repository already has another file at { $path }. Resubmit it with another slug or file name.
published = { $id } is published, in commit { $commit }. { $author } earns { $points } P.
announcement = New from { $author }: **{ $title }** { $url }
impactReport =
    Impact Score of { $id }: { $total } out of the { $outOf } points that could be measured.
    { $parts }
impactUnknown = Impact Score of { $id }: there is no data yet.
missing = no data
bonus = { $author } earns { $points } P for the AI referrals of { $id }.
approveButton = Approve
changesButton = Ask for changes
rejectButton = Reject
articleThread = [GEO QA] { $title }
storyThread = [Fiction] { $title }
declineButton = Decline
declined = { $reviewer } declines to review { $id }, so it passes to someone else. { $reason }
reassigned = { $by } has taken the review of { $id } from { $reviewer }, and it passes to someone else.
unreached = { $reviewer } is to review { $id }, but has no chat account that the guild can write to. Tell them, or add one with `/admin member { $member } account=@person`.
replaces = { $id } has the same slug as { $earlier }, `{ $slug }`, so whichever is published later replaces the other. If it is another text, give it another slug.
fixAwaitsApproval = { $reference } ({ $title }) is a small fix, so it needs no new review. It waits for an admin to approve the edits.
pathUnchecked = The site's repository did not answer, so a clash with the slug of { $id } would show only when it is published.
adopted = `{ $path }` is now { $id }, a published text of { $author }. To update it, send the new text with `RESUBMIT: { $id }`.
unpublishing = { $by } is taking { $id } off the site. { $reason }
unpublishFailed = { $id } is still on the site, because its removal is not confirmed: { $cause }. It will be tried again automatically. To try now, send `/admin retry { $id }`.
unpublishStopped = Unpublishing { $id } has stopped, and nothing was removed: { $cause }. To leave that file and close { $id }, send `/admin unpublish { $id }` again. If the file should go, remove it by hand and send `/admin retry { $id }`.
unpublished = { $id } is unpublished.
updateReturned = { $id } is returned, because { $earlier }, which it would update, is being unpublished. If you resubmit it, it gets a full review.

## What the checks found

findings = What the checks found in { $reference }:
nearCopy = Near-copy: it shares its wording with { $id } by { $author }, about { $percent }% of the shorter text.
deadLinks =
    Dead links: { $count }
    { $links }
uncheckedLinks =
    Links that could not be checked, and may be fine: { $count }
    { $links }
doubtfulLink = line { $line }: { $url } ({ $cause })
noSuchSite = no such site
privateAddress = a private address
noAnswer = no answer
andMore = and { $count } more
checkingLinks = Its links are still being checked.
fastTrackEnded = Because of a dead link or a near-copy, { $id } is off the fast track, and needs { $needed } reviewers.
smallFix =
    Characters changed since the reviewed text, { $reviewed }: { $characters }
    { $edits }
edit = line { $line }: { $before } → { $after }

## Stages, and answers to commands

returned = returned to its author
inReview = in review
awaitingApproval = waiting for the final approval
awaitingCountersign = waiting for an owner to countersign
publishing = approved, and being published
isPublished = published
isRejected = rejected
isWithdrawn = withdrawn
isUnpublishing = being taken off the site
isUnpublished = unpublished
summary = { $reference } · { $title } · GEO { $total } · { $stage } · { $given } of { $needed } reviews approve
nothingOpen = You have no open submission.
nothingToReview = Nothing waits for your review.
points = { $name } has { $balance } P, and has had { $used } of { $cap } publications this month.
leaderboard =
    Points earned:
    { $rows }
shop = Spend points with `/redeem ITEM`. On offer: { $items }
personas = Personas: { $personas }
memberSaved = The member { $id } is saved.
botSaved = The bot { $account } may now submit for { $member }.
botRemoved = The bot { $account } is removed.
personaSaved = The persona { $persona } is registered.
adjusted = The points of { $member } have changed by { $points }.
redeemed = { $member } has redeemed { $item } for { $price } P. An owner will deliver it.

## Problems that return a text to its author

missingField = the frontmatter has no `{ $field }`
missingAttachment = attach `{ $name }`
badCategory = `category` must be one of { $categories }
tooManyTags = `tags` may have at most { $limit }
longExcerpt = `excerpt` may have at most { $limit } characters
badSlug = `slug` may have only lower-case letters, digits and hyphens, up to { $limit }
missingImage = the text shows the image `{ $path }`; attach it
badImage = the image `{ $path }` must be a PNG, JPEG, GIF, WebP or AVIF file in the article's folder or a subfolder, with only letters, digits, spaces, `-`, `_` and `.` in its name

## Refusals. The key is the code that a writer bot gets

notMember = { $account } is not a member. An admin adds one with `/admin member NAME account={ $account }`.
nameMember = Only a member can do this. Name one with `--as`.
notCreator = Only an active creator can do that.
notAdmin = Only an admin can do that.
notOwner = Only an owner can make or change an admin.
notForBots = A writer bot can submit and read. Its member must do this in person.
notAuthor = Only the author of { $id } can do that. To submit your own text, post it in the room.
notReviewer = You are not a reviewer of { $id }.
ownWork = Nobody reviews, approves or rewards their own work.
noSuchSubmission = There is no submission { $id }.
noSuchMember = There is no member { $id }.
noSuchItem = There is no such item. On offer: { $items }
noSuchPersona = A story needs a `persona` that you have registered with `/persona register NAME`.
wrongStage = That can't be done now: { $id } is { $stage }.
wrongText = That is not for the present text of { $id }. Read it again; it is now { $reference }.
duplicate = This text has been submitted already, as { $id }.
slugTaken = The slug `{ $slug }` belongs to another member's text. Choose another.
capReached = { $member } has had this month's { $cap } publications. The count starts again on the 1st.
tooManyOpen = You have { $limit } open submissions. Finish one, or `/withdraw` it.
authorBarred = The author of { $id } is not an active creator.
overdrawn = That costs { $price } P, which is more than the balance.
taken = { $name } is registered already.
tooMany = That would exceed the limit of { $limit } for `{ $what }`.
invalid = `{ $field }` is not valid. Expected: { $example }
usage = Write it as { $usage }
noText = There is no text to submit. Attach a .md file in the submissions room, or put the text in a code block.
severalTexts = The message has several Markdown files. Submit one at a time, or name the article `article.md`.
badHeader = The JSON after the prefix can't be read: { $cause }
unreadable = `{ $name }` can't be read: { $cause }
notUtf8 = `{ $name }` is not UTF-8 text. Save it with the UTF-8 encoding.
unavailable = That could not be done: { $cause }
pathHeld = The site's repository already has another file at `{ $path }`. Choose another slug or file name. If that is your own article, an admin can make it yours to update with `/admin adopt { $member } { $path }`.
keepsPlace = An update of { $id } must keep its language and its slug, `{ $slug }`. Post a translation or another text as a new submission.
overtaken = { $id } changed while your text was being compared with it. Send your text again.
nameReviewer = Name the reviewer of { $id } to replace. Those who still owe a review: { $reviewers }
owesNoReview = { $member } owes no review of { $id }, and a verdict that was given stays. Those who still owe one: { $reviewers }
notEligible = { $member } can't review { $id }. Name an active creator who is not its author or its reviewer, and did not review the author's previous text.
noSuchFile = The repository has no Markdown file at `{ $path }`. Give its path from the repository's root, as in `{ $example }`.
adoptedAlready = `{ $path }`, or its slug, already belongs to { $id }.
repositoryUnread = The site's repository can't be read: { $cause }. Check `guild.publish`, and try again.

## What fills a placeholder of another phrase

reviewUsage = `/review SUB-001 approve|changes|reject [consistency=85] [your review]` or `/review SUB-001 decline [reason]`
memberUsage = `/admin member ID [account=@person] [remove=@person] [role=creator|admin|spectator] [status=active|inactive|suspended] [domains=a,b] [referrer=ID] [name=The Name]`
adminUsage = `/admin approve|reject|retry|unpublish SUB-001 [reason]`, `/admin reassign SUB-001 FROM [TO]`, `/admin adopt MEMBER PATH`, `/admin points MEMBER ±N reason`, `/admin member ID …` or `/admin report`
shortText = 1 to { $limit } characters
onlyWhenAdded = no value, because a referrer can be named only when the member is added
fileGone = it is no longer there
otherArticle = { $path } now holds a different article
changedMeanwhile = { $path } was changed at the same moment
noRepository = guild.publish names no repository

## Importing analytics. These answer the operator, so wording.json5 does not change them.

analytics-empty = The file has no table. Export it again as CSV.
analytics-not-text = Line { $line } is not plain text. Save the table as CSV.
analytics-unclosed-quote = Line { $line } opens a quotation mark that is not closed. Close it; nothing was imported.
analytics-too-many-cells = Line { $line } has { $cells } cells, but the header has { $columns }. Put quotation marks around a cell that holds the separator, and keep one table in a file; nothing was imported.
analytics-too-large = The table is too large by line { $line }. Import fewer days or columns at a time.
analytics-no-page = No column names the page. The columns are { $columns }. Export a report by page, or rename that column `page`.
analytics-no-figures = No column holds views or shares. The columns are { $columns }. Rename the one that does `views` or `shares`.
analytics-unknown-period = The column `{ $column }` seems to hold dates or periods, and it is not clear that they are the days of the views. If they are, write them as dates in a column `date`. If not, remove the column. Nothing was imported.
analytics-second-table = Line { $line } begins a second table, which may cover other days. Keep one table in a file; nothing was imported.
analytics-bad-count = Line { $line }: `{ $cell }` is not plainly a whole number. Write it in digits alone; nothing was imported.
analytics-bad-date = Line { $line }: `{ $cell }` is not a date. Write it as YYYY-MM-DD; nothing was imported.
analytics-ambiguous-date = Line { $line }: `{ $cell }` could be more than one day. Write the dates as YYYY-MM-DD; nothing was imported.
analytics-unread-columns = These columns were not read: { $columns }. To use one, rename it `page`, `date`, `referrer`, `views` or `shares`.
analytics-stand-in = The file has no views, so `{ $column }` was counted in their place.
analytics-skipped-lines = These lines were taken for titles, comments or totals: { $lines }.
analytics-unknown-counts = These lines say that a count is not known, and add nothing: { $lines }.
analytics-stated = The lines above the table say that it covers { $first } to { $last }.
analytics-undated = The file names no days, so its figures stand for each article's whole first 30 days, and replace those imported before. Export by day if it covers any other time.
analytics-period = The figures cover { $first } to { $last } and are not by day, so they replace all those imported before.
analytics-overlong = Rows for { $articles } were left out, because they cover days both within and after the first 30. Export by day, or end the period earlier.
analytics-shared-slug = Rows for { $pages } were left out, because more than one article has that slug. Put `/en/` or `/ko/` in the page.

## The forms. The approving agent's rules quote their Korean headings, so wording.json5 can't change them.

form-approval-article = [Approval request] { $reference } | "{ $title }" | GEO { $total } | approving reviewers: { $approvals }
form-approval-story = [Approval request] { $reference } | "{ $title }" | story | approving reviewers: { $approvals }
form-escalation = [Escalation] { $kind } | { $evidence } | { $creator }
form-status = [Status report] { $counts }
evidence-injection = { $id } holds an instruction to the scorer, which was ignored
evidence-too-few-reviewers = { $id } needs { $missing ->
        [one] { $missing } more reviewer
       *[other] { $missing } more reviewers
    }; it waits until a creator is added
status-stuck = - STUCK { $fields } | { $hours } h | { $wait }
status-waiting = - { $fields } | { $hours } h | { $wait }
status-more = - and { $count } more, which `guildhall guild status` lists
wait-author = waits for its author's next text
wait-reviewers = waits for the review of { $reviewers }; an admin can pass it on with `/admin reassign { $id } REVIEWER`
wait-eligible = is { $missing } short of reviewers, and nobody is eligible; an admin can add a creator, or ask those who lapsed again with `/admin retry { $id }`
wait-links = waits for the check of its links
wait-approval = waits for the final approval: `/admin approve { $reference }`
wait-countersign = waits for an owner or an admin to countersign: `/admin approve { $reference }`
wait-repository = can't be pushed, because guild.publish names no repository; set it, then `/admin retry { $id }`
wait-failed-push = failed pushes: { $failures }; `guildhall guild status { $id }` gives the cause, and `/admin retry { $id }` tries again
wait-push = is being pushed
flag-near-copy = near-copy of { $id } ({ $percent }%)
flag-dead-links = dead links: { $count }
flag-unchecked-links = links that could not be checked: { $count }
flag-checking-links = links still being checked
flag-small-fix = small fix, for a person to approve
