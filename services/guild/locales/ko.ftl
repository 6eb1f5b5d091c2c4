### The ids are the keys of a team's wording.json5, and the variables are its placeholders. Both are public: add to
### them, and rename none. src/wording/phrase.rs lists them.

## What begins every post

emblem = 🔔

## News of a submission

report =
    { $reference } · { $title }
    { "**" }GEO 점수 { $total }/100 ({ $grade })**

    { $breakdown }
storyReceived =
    { $reference } · { $title }
    창작물입니다 (페르소나: { $persona }). 창작물에는 GEO 점수를 매기지 않습니다.
problems = 리뷰 전에 고칠 점:
changes = 작성자가 고친 점: { $changes }
voided = { $id }: 글이 바뀌어 이전 리뷰와 승인은 무효가 되었습니다.
returnedLow = { $id }: { $mark }점에 못 미쳐 반려되었습니다. 고친 글을 이 스레드에 올리거나 `RESUBMIT: { $id }` 뒤에 붙여 보내 주세요.
returnedFaulty = { $id }: 반려되었습니다. 지적된 점을 고친 글을 이 스레드에 올리거나 `RESUBMIT: { $id }` 뒤에 붙여 보내 주세요.
reviewRequest = { $reviewer } 님, { $reference } ({ $title }) 리뷰를 { $hours }시간 안에 부탁드립니다. 길드에 맞는 글인지, 사실이 정확한지, 읽기 쉬운지 봐 주세요. 원문은 `/review { $id }` 명령으로 볼 수 있습니다. `/review { $reference } approve`, `changes`, `reject` 뒤에 의견을 적어 주세요. 맡기 어려우면 `decline`으로 사양할 수 있습니다. { $characters }자 이상이면 { $points } P를 받습니다.
storyCriteria = 페르소나 일관성도 `approve consistency=85`처럼 0~100으로 매겨 주세요.
reminder = { $reviewer } 님, { $reference } 리뷰 기한이 다가옵니다.
lapsed = { $reviewer } 님의 리뷰 기한이 지나 { $id } 리뷰를 다른 분께 배정합니다.
tooFewReviewers = { $id }: 리뷰어가 { $missing }명 더 필요하지만 배정할 분이 없습니다. 소유자에게 알렸으며 그동안 대기합니다.
approves = { $reviewer } 님이 { $reference } 글을 승인했습니다 ({ $given }/{ $needed }). { $feedback }
asksChanges = { $reviewer } 님이 수정을 요청해 { $reference } 글이 작성자에게 돌아갔습니다. { $feedback }
rejects = { $by } 님이 { $reference } 글을 거부했습니다. { $reason }
opinion = { $report }
needsPerson = 이 의견에 따라 { $id } 글의 최종 승인은 사람이 해야 합니다.
awaitsApproval = { $reference } ({ $title }) 글이 리뷰를 통과해 최종 승인을 기다립니다.
awaitsCountersign = { $by } 님이 { $reference } ({ $title }) 글을 승인했습니다. 소유자의 확인을 기다립니다.
approved = { $by } 님이 { $reference } 글의 발행을 승인했습니다.
withdrawn = { $id } 글을 철회했습니다.
retrying = { $id }: 다시 시도합니다.
publishFailed = { $id } 글은 승인되었지만 푸시가 확인되지 않았습니다: { $cause }. 자동으로 다시 시도하며, `/admin retry { $id }` 명령으로 바로 시도할 수도 있습니다.
publishGivenUp = { $id } 글의 푸시가 끝내 확인되지 않았습니다: { $cause }. 원인을 고친 뒤 `/admin retry { $id }` 명령을 보내 주세요.
pathTaken = { $id }: 반려되었습니다. 저장소의 { $path } 경로에 다른 파일이 있습니다. slug나 파일 이름을 바꿔 다시 제출해 주세요.
published = { $id } 글이 발행되었습니다 (커밋 { $commit }). { $author } 님이 { $points } P를 받았습니다.
announcement = { $author } 님의 새 글: **{ $title }** { $url }
impactReport =
    { $id } Impact Score: 측정 가능한 { $outOf }점 중 { $total }점
    { $parts }
impactUnknown = { $id } Impact Score: 아직 데이터가 없습니다.
missing = 데이터 없음
bonus = { $author } 님이 { $id } 글의 AI 유입으로 { $points } P를 받았습니다.
approveButton = 승인
changesButton = 수정 요청
rejectButton = 거부
articleThread = [GEO QA] { $title }
storyThread = [창작] { $title }
declineButton = 리뷰 사양
declined = { $reviewer } 님이 { $id } 리뷰를 사양해 다른 분께 배정합니다. { $reason }
reassigned = { $by } 님이 { $reviewer } 님의 { $id } 리뷰를 다른 분께 넘겼습니다.
unreached = { $reviewer } 님이 { $id } 리뷰어로 배정되었지만 알림을 보낼 채팅 계정이 없습니다. 직접 알려 주시거나 `/admin member { $member } account=@사람` 명령으로 계정을 추가해 주세요.
replaces = { $id } 글은 { $earlier } 글과 slug(`{ $slug }`)가 같아 나중에 발행되는 글이 다른 글을 대체합니다. 별개의 글이라면 slug를 바꿔 주세요.
fixAwaitsApproval = { $reference } ({ $title }) 글은 작은 수정이어서 리뷰를 다시 받지 않습니다. 관리자의 승인을 기다립니다.
pathUnchecked = 사이트 저장소가 응답하지 않아 { $id } 글의 slug가 겹치는지는 발행할 때 확인합니다.
adopted = `{ $path }` 파일을 { $author } 님이 발행한 글 { $id }(으)로 등록했습니다. 고치려면 새 글을 `RESUBMIT: { $id }` 뒤에 붙여 보내 주세요.
unpublishing = { $by } 님이 { $id } 글을 사이트에서 내립니다. { $reason }
unpublishFailed = { $id } 글의 삭제가 확인되지 않아 아직 사이트에 남아 있습니다: { $cause }. 자동으로 다시 시도하며, `/admin retry { $id }` 명령으로 바로 시도할 수도 있습니다.
unpublishStopped = { $id } 글의 발행 취소를 멈췄고, 아무것도 삭제하지 않았습니다: { $cause }. 그 파일을 그대로 두고 마무리하려면 `/admin unpublish { $id }` 명령을 다시 보내세요. 파일도 내려야 한다면 직접 삭제한 뒤 `/admin retry { $id }` 명령을 보내세요.
unpublished = { $id } 글의 발행을 취소했습니다.
updateReturned = { $id }: 고치려던 { $earlier } 글의 발행이 취소되어 반려되었습니다. 다시 제출하면 리뷰를 처음부터 받습니다.

## What the checks found

findings = { $reference } 점검 결과:
nearCopy = 유사한 글: { $author } 님의 { $id } 글과 문장이 겹칩니다 (짧은 쪽 기준 약 { $percent }%).
deadLinks =
    깨진 링크: { $count }개
    { $links }
uncheckedLinks =
    확인하지 못한 링크 (정상일 수 있습니다): { $count }개
    { $links }
doubtfulLink = { $line }행: { $url } ({ $cause })
noSuchSite = 없는 사이트
privateAddress = 사설 주소
noAnswer = 응답 없음
andMore = 외 { $count }개
checkingLinks = 링크는 아직 확인 중입니다.
fastTrackEnded = { $id }: 깨진 링크나 유사한 글이 있어 패스트트랙에서 제외됩니다. 리뷰어 { $needed }명의 승인이 필요합니다.
smallFix =
    리뷰를 거친 글({ $reviewed })에서 바뀐 글자: { $characters }자
    { $edits }
edit = { $line }행: { $before } → { $after }

## Stages, and answers to commands

returned = 반려됨
inReview = 리뷰 중
awaitingApproval = 최종 승인 대기
awaitingCountersign = 소유자 확인 대기
publishing = 승인됨, 발행 중
isPublished = 발행됨
isRejected = 거부됨
isWithdrawn = 철회됨
isUnpublishing = 사이트에서 내리는 중
isUnpublished = 발행 취소됨
summary = { $reference } · { $title } · GEO { $total } · { $stage } · 리뷰 승인 { $given }/{ $needed }
nothingOpen = 진행 중인 제출물이 없습니다.
nothingToReview = 기다리는 리뷰가 없습니다.
points = { $name } 님의 포인트는 { $balance } P입니다. 이번 달 발행은 { $used }/{ $cap }편입니다.
leaderboard =
    누적 포인트:
    { $rows }
shop = `/redeem 항목` 명령으로 교환할 수 있습니다: { $items }
personas = 페르소나: { $personas }
memberSaved = 멤버를 저장했습니다: { $id }
botSaved = 이제 { $account } 봇이 { $member } 님을 대신해 제출할 수 있습니다.
botRemoved = { $account } 봇을 삭제했습니다.
personaSaved = 페르소나를 등록했습니다: { $persona }
adjusted = { $member } 님의 포인트를 조정했습니다: { $points } P
redeemed = { $member } 님이 { $price } P로 { $item } 항목을 교환했습니다. 소유자가 전달합니다.

## Problems that return a text to its author

missingField = 프런트매터에 `{ $field }` 항목이 없습니다
missingAttachment = `{ $name }` 파일을 첨부해 주세요
badCategory = `category`는 { $categories } 중 하나여야 합니다
tooManyTags = `tags`는 { $limit }개까지입니다
longExcerpt = `excerpt`는 { $limit }자까지입니다
badSlug = `slug`에는 영문 소문자, 숫자, 하이픈만 { $limit }자까지 쓸 수 있습니다
missingImage = 본문에 쓰인 `{ $path }` 이미지를 첨부해 주세요
badImage = `{ $path }` 이미지는 글의 폴더나 하위 폴더에 있는 PNG, JPEG, GIF, WebP, AVIF 파일이어야 하며, 이름에는 글자, 숫자, 공백, `-`, `_`, `.`만 쓸 수 있습니다

## Refusals. The key is the code that a writer bot gets

notMember = { $account } 계정은 멤버가 아닙니다. 관리자가 `/admin member 이름 account={ $account }` 명령으로 추가할 수 있습니다.
nameMember = 멤버만 할 수 있습니다. `--as`로 멤버를 지정해 주세요.
notCreator = 활동 중인 크리에이터만 할 수 있습니다.
notAdmin = 관리자만 할 수 있습니다.
notOwner = 관리자 지정과 변경은 소유자만 할 수 있습니다.
notForBots = 작성 봇은 제출과 조회만 할 수 있습니다. 멤버가 직접 해 주세요.
notAuthor = { $id } 글의 작성자만 할 수 있습니다. 새 글은 방에 올려 주세요.
notReviewer = { $id } 글에 배정된 리뷰어가 아닙니다.
ownWork = 자신의 글을 리뷰하거나 승인하거나 스스로 보상할 수 없습니다.
noSuchSubmission = { $id } 제출물이 없습니다.
noSuchMember = { $id } 멤버가 없습니다.
noSuchItem = 그런 항목이 없습니다. 교환 가능: { $items }
noSuchPersona = 창작물에는 `/persona register 이름`으로 등록한 `persona`가 필요합니다.
wrongStage = 지금은 할 수 없습니다. { $id } 상태: { $stage }
wrongText = { $id } 글의 현재 버전에 대한 요청이 아닙니다. 글을 다시 읽어 주세요. 현재 버전: { $reference }
duplicate = 이미 제출된 글입니다: { $id }
slugTaken = `{ $slug }` slug는 다른 멤버의 글이 쓰고 있습니다. 다른 것을 골라 주세요.
capReached = { $member } 님은 이번 달 발행 한도 { $cap }편을 채웠습니다. 1일에 초기화됩니다.
tooManyOpen = 진행 중인 제출물이 { $limit }건입니다. 하나를 끝내거나 `/withdraw`로 철회해 주세요.
authorBarred = { $id } 글의 작성자가 활동 중인 크리에이터가 아닙니다.
overdrawn = { $price } P가 필요하지만 잔액이 부족합니다.
taken = 이미 등록되어 있습니다: { $name }
tooMany = `{ $what }` 한도를 넘습니다. 한도: { $limit }
invalid = `{ $field }` 값이 올바르지 않습니다. 올바른 값: { $example }
usage = 이렇게 입력해 주세요: { $usage }
noText = 제출할 글이 없습니다. 제출용 방에 .md 파일을 첨부하거나 코드 블록에 글을 넣어 주세요.
severalTexts = Markdown 파일이 여러 개입니다. 하나씩 제출하거나 본문 파일의 이름을 `article.md`로 바꿔 주세요.
badHeader = 접두어 뒤의 JSON을 읽을 수 없습니다: { $cause }
unreadable = `{ $name }` 파일을 읽을 수 없습니다: { $cause }
notUtf8 = `{ $name }` 파일은 UTF-8 텍스트가 아닙니다. UTF-8로 저장해 주세요.
unavailable = 처리하지 못했습니다: { $cause }
pathHeld = 사이트 저장소의 `{ $path }` 경로에 이미 다른 파일이 있습니다. slug나 파일 이름을 바꿔 주세요. 본인의 글이라면 관리자가 `/admin adopt { $member } { $path }` 명령으로 등록한 뒤에 고칠 수 있습니다.
keepsPlace = { $id } 글을 고칠 때는 언어와 slug(`{ $slug }`)를 그대로 두어야 합니다. 번역본이나 다른 글은 새로 제출해 주세요.
overtaken = 글을 비교하는 사이에 { $id } 글이 바뀌었습니다. 다시 보내 주세요.
nameReviewer = { $id } 글에서 교체할 리뷰어를 적어 주세요. 아직 리뷰하지 않은 분: { $reviewers }
owesNoReview = { $member } 님에게는 남은 { $id } 리뷰가 없으며, 이미 낸 리뷰 결과는 그대로 유지됩니다. 아직 리뷰하지 않은 분: { $reviewers }
notEligible = { $member } 님은 { $id } 글을 리뷰할 수 없습니다. 작성자, 현재 리뷰어, 작성자의 직전 글 리뷰어가 아닌 활동 중인 크리에이터를 지정해 주세요.
noSuchFile = 저장소의 `{ $path }` 경로에 Markdown 파일이 없습니다. `{ $example }`처럼 저장소 루트부터의 경로를 적어 주세요.
adoptedAlready = `{ $path }` 파일이나 그 slug는 이미 { $id } 글의 것입니다.
repositoryUnread = 사이트 저장소를 읽을 수 없습니다: { $cause }. `guild.publish` 설정을 확인한 뒤 다시 시도해 주세요.

## What fills a placeholder of another phrase

reviewUsage = `/review SUB-001 approve|changes|reject [consistency=85] [리뷰 의견]` 또는 `/review SUB-001 decline [사유]`
memberUsage = `/admin member ID [account=@사람] [remove=@사람] [role=creator|admin|spectator] [status=active|inactive|suspended] [domains=a,b] [referrer=ID] [name=이름]`
adminUsage = `/admin approve|reject|retry|unpublish SUB-001 [사유]`, `/admin reassign SUB-001 기존리뷰어 [새리뷰어]`, `/admin adopt 멤버 경로`, `/admin points 멤버 ±N 사유`, `/admin member ID …` 또는 `/admin report`
shortText = 1~{ $limit }자
onlyWhenAdded = 없음 (추천인은 멤버를 추가할 때만 지정할 수 있습니다)
fileGone = 파일이 더 이상 없습니다
otherArticle = { $path } 경로에 지금은 다른 글이 있습니다
changedMeanwhile = { $path } 파일이 그사이에 바뀌었습니다
noRepository = guild.publish 설정에 저장소가 없습니다

## Importing analytics. These answer the operator, so wording.json5 does not change them.

analytics-empty = 파일에 표가 없습니다. CSV로 다시 내보내 주세요.
analytics-not-text = { $line }행이 일반 텍스트가 아닙니다. 표를 CSV로 저장해 주세요.
analytics-unclosed-quote = { $line }행에서 연 따옴표가 닫히지 않았습니다. 따옴표를 닫아 주세요. 아무것도 가져오지 않았습니다.
analytics-too-many-cells = { $line }행은 { $cells }칸인데 머리글은 { $columns }칸입니다. 구분 기호가 든 칸은 따옴표로 감싸고, 파일 하나에는 표 하나만 두세요. 아무것도 가져오지 않았습니다.
analytics-too-large = { $line }행에서 표의 크기 한도를 넘었습니다. 기간이나 열을 줄여 나눠 가져오세요.
analytics-no-page = 페이지를 나타내는 열이 없습니다. 파일의 열: { $columns }. 페이지별 보고서를 내보내거나 해당 열의 이름을 `page`로 바꿔 주세요.
analytics-no-figures = 조회수나 공유 수를 담은 열이 없습니다. 파일의 열: { $columns }. 해당 열의 이름을 `views`나 `shares`로 바꿔 주세요.
analytics-unknown-period = `{ $column }` 열에 날짜나 기간이 있는 것 같은데, 조회한 날인지 알 수 없습니다. 조회한 날이면 `date` 열에 날짜로 적고, 아니면 그 열을 지워 주세요. 아무것도 가져오지 않았습니다.
analytics-second-table = { $line }행에서 두 번째 표가 시작되는데, 기간이 다를 수 있습니다. 파일 하나에는 표 하나만 두세요. 아무것도 가져오지 않았습니다.
analytics-bad-count = { $line }행: `{ $cell }`은(는) 정수로 읽을 수 없습니다. 숫자만 적어 주세요. 아무것도 가져오지 않았습니다.
analytics-bad-date = { $line }행: `{ $cell }`은(는) 날짜가 아닙니다. YYYY-MM-DD로 적어 주세요. 아무것도 가져오지 않았습니다.
analytics-ambiguous-date = { $line }행: `{ $cell }`은(는) 여러 날짜로 읽힙니다. 날짜를 YYYY-MM-DD로 적어 주세요. 아무것도 가져오지 않았습니다.
analytics-unread-columns = 읽지 않은 열: { $columns }. 쓰려면 열 이름을 `page`, `date`, `referrer`, `views`, `shares` 중 하나로 바꿔 주세요.
analytics-stand-in = 파일에 조회수가 없어 `{ $column }` 열을 대신 셌습니다.
analytics-skipped-lines = 제목, 주석, 합계로 보고 건너뛴 행: { $lines }.
analytics-unknown-counts = 수치를 알 수 없다고 적혀 있어 더하지 않은 행: { $lines }.
analytics-stated = 표 위에 적힌 기간은 { $first }부터 { $last }까지입니다.
analytics-undated = 파일에 날짜가 없어 각 글의 첫 30일 전체 수치로 보았고, 전에 가져온 수치를 대체합니다. 다른 기간이 섞여 있다면 일별로 내보내 주세요.
analytics-period = { $first }부터 { $last }까지의 수치이고 일별이 아니어서, 전에 가져온 수치를 모두 대체합니다.
analytics-overlong = { $articles }의 행은 첫 30일과 그 뒤의 날에 걸쳐 있어 제외했습니다. 일별로 내보내거나 기간을 더 일찍 끝내 주세요.
analytics-shared-slug = { $pages }의 행은 같은 슬러그의 글이 여럿이어서 제외했습니다. 페이지에 `/en/`이나 `/ko/`를 넣어 주세요.

## The forms. The approving agent's rules quote their Korean headings, so wording.json5 can't change them.

form-approval-article = [발행 승인 요청] { $reference } | "{ $title }" | GEO { $total } | 리뷰어 { $approvals }명 승인
form-approval-story = [발행 승인 요청] { $reference } | "{ $title }" | 창작 | 리뷰어 { $approvals }명 승인
form-escalation = [에스컬레이션] { $kind } | { $evidence } | { $creator }
form-status = [상태 보고] { $counts }
evidence-injection = { $id } 글에 채점기를 향한 지시문이 있어 무시했습니다
evidence-too-few-reviewers = { $id } 글에 리뷰어가 { $missing }명 더 필요하여 크리에이터가 추가될 때까지 대기합니다
status-stuck = - 정체 { $fields } | { $hours }시간 | { $wait }
status-waiting = - { $fields } | { $hours }시간 | { $wait }
status-more = - 외 { $count }건은 `guildhall guild status` 명령으로 볼 수 있습니다
wait-author = 작성자의 수정본을 기다립니다
wait-reviewers = { $reviewers } 님의 리뷰를 기다립니다. 다른 분께 넘기려면 `/admin reassign { $id } 리뷰어`
wait-eligible = 리뷰어가 { $missing }명 부족하지만 배정할 분이 없습니다. 크리에이터를 추가하거나, 기한을 넘긴 분께 다시 요청하려면 `/admin retry { $id }`
wait-links = 링크 확인을 기다립니다
wait-approval = 최종 승인을 기다립니다: `/admin approve { $reference }`
wait-countersign = 소유자나 관리자의 확인을 기다립니다: `/admin approve { $reference }`
wait-repository = guild.publish 설정에 저장소가 없어 푸시할 수 없습니다. 설정한 뒤 `/admin retry { $id }`
wait-failed-push = 푸시에 { $failures }번 실패했습니다. 원인은 `guildhall guild status { $id }`, 다시 시도하려면 `/admin retry { $id }`
wait-push = 푸시하는 중입니다
flag-near-copy = { $id } 글과 유사 ({ $percent }%)
flag-dead-links = 깨진 링크 { $count }개
flag-unchecked-links = 확인하지 못한 링크 { $count }개
flag-checking-links = 링크 확인 중
flag-small-fix = 작은 수정, 사람의 승인 필요
