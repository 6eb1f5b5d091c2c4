//! Everything that the guild says, in English and Korean. A team changes any of it in `wording.json5`.

macro_rules! phrases {
    ($($key:ident: $english:literal, $korean:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Say { $($key),* }

        impl Say {
            pub const ALL: &[Self] = &[$(Self::$key),*];

            pub(super) fn standard(self) -> [&'static str; 2] {
                match self { $(Self::$key => [$english, $korean]),* }
            }
        }
    };
}

phrases! {
    Emblem: "🔔", "🔔";

    Report: "{reference} · {title}\n**GEO score {total}/100 ({grade})**\n\n{breakdown}", "{reference} · {title}\n**GEO 점수 {total}/100 ({grade})**\n\n{breakdown}";
    StoryReceived: "{reference} · {title}\nA story by {persona}. Stories have no GEO score.", "{reference} · {title}\n{persona}의 창작물입니다. 창작물에는 GEO 점수를 매기지 않습니다.";
    Problems: "Mend before review:", "리뷰 전에 고칠 점:";
    Changes: "What the author changed: {changes}", "작성자가 고친 점: {changes}";
    Voided: "The text has changed, so earlier reviews and approvals of {id} no longer count.", "글이 바뀌어 {id}의 이전 리뷰와 승인은 무효가 되었습니다.";
    ReturnedLow: "{id} is returned: it needs {mark} points. Send the new text in this thread, or with `RESUBMIT: {id}`.", "{id}은(는) {mark}점에 못 미쳐 반려되었습니다. 고친 글을 이 스레드에 올리거나 `RESUBMIT: {id}`와 함께 보내 주세요.";
    ReturnedFaulty: "{id} is returned. Mend what is listed, then send the new text in this thread, or with `RESUBMIT: {id}`.", "{id}은(는) 반려되었습니다. 지적된 점을 고쳐 이 스레드에 올리거나 `RESUBMIT: {id}`와 함께 보내 주세요.";
    ReviewRequest: "{reviewer}, please review {reference} ({title}) within {hours} hours: its fit with the guild, its facts, and how it reads. `/review {id}` shows the text. Answer with `/review {reference} approve`, `changes` or `reject`, then your review. One of {characters} characters earns {points} P.", "{reviewer} 님, {reference} ({title})의 리뷰를 {hours}시간 안에 부탁드립니다. 길드와의 적합성, 사실 관계, 가독성을 봐 주세요. 원문은 `/review {id}`로 볼 수 있습니다. `/review {reference} approve`, `changes`, `reject` 뒤에 의견을 적어 주세요. {characters}자 이상이면 {points} P를 받습니다.";
    StoryCriteria: "Say too how true it is to its persona, from 0 to 100, as in `approve consistency=85`.", "페르소나 일관성도 `approve consistency=85`처럼 0~100으로 매겨 주세요.";
    Reminder: "{reviewer}, a reminder: {reference} still waits for your review.", "{reviewer} 님, {reference}의 리뷰 기한이 다가옵니다.";
    Lapsed: "{reviewer} did not review {id} in time, so it passes to someone else.", "{reviewer} 님의 리뷰 기한이 지나 {id}을(를) 다른 분께 배정합니다.";
    TooFewReviewers: "{id} needs {missing} more reviewer(s), and nobody is eligible. It waits, and the owners have been told.", "{id}에 리뷰어가 {missing}명 더 필요하지만 배정할 분이 없습니다. 운영자에게 알렸으며 그동안 대기합니다.";
    Approves: "{reviewer} approves {reference} ({given} of {needed}). {feedback}", "{reviewer} 님이 {reference}을(를) 승인했습니다 ({given}/{needed}). {feedback}";
    AsksChanges: "{reviewer} asks for changes, so {reference} is back with its author. {feedback}", "{reviewer} 님이 수정을 요청해 {reference}이(가) 작성자에게 돌아갔습니다. {feedback}";
    Rejects: "{by} rejects {reference}. {reason}", "{by} 님이 {reference}을(를) 거절했습니다. {reason}";
    Opinion: "{report}", "{report}";
    NeedsPerson: "Because of these remarks, a person must give the final approval of {id}.", "이 의견에 따라 {id}의 최종 승인은 사람이 해야 합니다.";
    AwaitsApproval: "{reference} ({title}) has passed review, and waits for the final approval.", "{reference} ({title})이(가) 리뷰를 통과해 최종 승인을 기다립니다.";
    AwaitsCountersign: "{by} approves {reference} ({title}). It waits for an owner to countersign.", "{by}이(가) {reference} ({title})을(를) 승인했습니다. 운영자의 확인을 기다립니다.";
    Approved: "{by} approves {reference} for publication.", "{by} 님이 {reference}의 발행을 승인했습니다.";
    Withdrawn: "{id} is withdrawn.", "{id}을(를) 철회했습니다.";
    Retrying: "{id} is being tried again.", "{id}을(를) 다시 시도합니다.";
    PublishFailed: "{id} is approved, but its push is not confirmed: {cause}. It is tried again by itself; `/admin retry {id}` does so at once.", "{id}은(는) 승인되었지만 푸시가 확인되지 않았습니다: {cause}. 자동으로 다시 시도하며, `/admin retry {id}`로 바로 시도할 수도 있습니다.";
    PublishGivenUp: "The push of {id} is still not confirmed: {cause}. Mend that, then send `/admin retry {id}`.", "{id}의 푸시가 끝내 확인되지 않았습니다: {cause}. 원인을 고친 뒤 `/admin retry {id}`를 보내 주세요.";
    PathTaken: "{id} is returned: the repository already has another file at {path}. Resubmit it with another slug or file name.", "{id}은(는) 반려되었습니다. 저장소의 {path}에 다른 파일이 있습니다. slug나 파일 이름을 바꿔 다시 제출해 주세요.";
    Published: "{id} is published, in commit {commit}. {author} earns {points} P.", "{id}이(가) 발행되었습니다 (커밋 {commit}). {author} 님이 {points} P를 받았습니다.";
    Announcement: "New from {author}: **{title}** {url}", "{author} 님의 새 글: **{title}** {url}";
    ImpactReport: "Impact Score of {id}: {total} of {outOf} that could be measured.\n{parts}", "{id}의 Impact Score: 측정 가능한 {outOf}점 중 {total}점\n{parts}";
    ImpactUnknown: "Impact Score of {id}: there is no data yet.", "{id}의 Impact Score: 아직 데이터가 없습니다.";
    Missing: "no data", "데이터 없음";
    Bonus: "{author} earns {points} P for the AI referrals of {id}.", "{author} 님이 {id}의 AI 유입으로 {points} P를 받았습니다.";
    ApproveButton: "Approve", "승인";
    ChangesButton: "Ask for changes", "수정 요청";
    RejectButton: "Reject", "거절";

    Returned: "returned to its author", "반려됨";
    InReview: "in review", "리뷰 중";
    AwaitingApproval: "waiting for the final approval", "최종 승인 대기";
    AwaitingCountersign: "waiting for an owner to countersign", "운영자 확인 대기";
    Publishing: "approved, and being published", "승인됨, 발행 중";
    IsPublished: "published", "발행됨";
    IsRejected: "rejected", "거절됨";
    IsWithdrawn: "withdrawn", "철회됨";
    Summary: "{reference} · {title} · GEO {total} · {stage} · {given} of {needed} reviews approve", "{reference} · {title} · GEO {total} · {stage} · 리뷰 승인 {given}/{needed}";
    NothingOpen: "You have no open submission.", "진행 중인 제출물이 없습니다.";
    NothingToReview: "Nothing waits for your review.", "기다리는 리뷰가 없습니다.";
    Points: "{name} has {balance} P, and has had {used} of {cap} publications this month.", "{name} 님의 포인트는 {balance} P입니다. 이번 달 발행은 {used}/{cap}편입니다.";
    Leaderboard: "Points earned:\n{rows}", "누적 포인트:\n{rows}";
    Shop: "`/redeem ITEM` spends points on: {items}", "`/redeem 항목`으로 교환할 수 있습니다: {items}";
    Personas: "Personas: {personas}", "페르소나: {personas}";
    MemberSaved: "The member {id} is saved.", "멤버 {id}을(를) 저장했습니다.";
    BotSaved: "The bot {account} may now submit for {member}.", "이제 봇 {account}이(가) {member} 님을 대신해 제출할 수 있습니다.";
    BotRemoved: "The bot {account} is removed.", "봇 {account}을(를) 삭제했습니다.";
    PersonaSaved: "The persona {persona} is registered.", "페르소나 {persona}을(를) 등록했습니다.";
    Adjusted: "The points of {member} have changed by {points}.", "{member} 님의 포인트를 {points}만큼 조정했습니다.";
    Redeemed: "{member} has redeemed {item} for {price} P. An owner hands it over.", "{member} 님이 {price} P로 {item}을(를) 교환했습니다. 운영자가 전달합니다.";

    MissingField: "the frontmatter has no `{field}`", "프런트매터에 `{field}`이(가) 없습니다";
    MissingAttachment: "attach `{name}`", "`{name}`을(를) 첨부해 주세요";
    BadCategory: "`category` must be one of {categories}", "`category`는 {categories} 중 하나여야 합니다";
    TooManyTags: "`tags` may have at most {limit}", "`tags`는 {limit}개까지입니다";
    LongExcerpt: "`excerpt` may have at most {limit} characters", "`excerpt`는 {limit}자까지입니다";
    BadSlug: "`slug` may have only lower-case letters, digits and hyphens, up to {limit}", "`slug`에는 영문 소문자, 숫자, 하이픈만 {limit}자까지 쓸 수 있습니다";
    MissingImage: "the text shows the image `{path}`; attach it", "본문에 쓰인 이미지 `{path}`을(를) 첨부해 주세요";
    BadImage: "the image `{path}` must be a PNG, JPEG, GIF, WebP or AVIF file, plainly named, in the article's folder or below", "이미지 `{path}`은(는) 글의 폴더 안에 있는 단순한 이름의 PNG, JPEG, GIF, WebP, AVIF 파일이어야 합니다";

    NotMember: "{account} is not a member. An admin adds one with `/admin member NAME account={account}`.", "{account}은(는) 멤버가 아닙니다. 관리자가 `/admin member 이름 account={account}`로 추가할 수 있습니다.";
    NameMember: "This is done as a member. Name one with `--as`.", "멤버로서 하는 일입니다. `--as`로 멤버를 지정하세요.";
    NotCreator: "Only an active creator can do that.", "활동 중인 크리에이터만 할 수 있습니다.";
    NotAdmin: "Only an admin can do that.", "관리자만 할 수 있습니다.";
    NotOwner: "Only an owner can make or change an admin.", "관리자 지정과 변경은 운영자만 할 수 있습니다.";
    NotForBots: "A writer bot can submit and read. Its member must do this in person.", "작성 봇은 제출과 조회만 할 수 있습니다. 멤버가 직접 해 주세요.";
    NotAuthor: "Only the author of {id} can do that. To submit your own text, post it in the room.", "{id}의 작성자만 할 수 있습니다. 새 글은 채널에 올려 주세요.";
    NotReviewer: "You are not a reviewer of {id}.", "{id}에 배정된 리뷰어가 아닙니다.";
    OwnWork: "Nobody reviews, approves or rewards their own work.", "자신의 글을 리뷰하거나 승인하거나 스스로 보상할 수 없습니다.";
    NoSuchSubmission: "There is no submission {id}.", "제출물 {id}이(가) 없습니다.";
    NoSuchMember: "There is no member {id}.", "멤버 {id}이(가) 없습니다.";
    NoSuchItem: "There is no such item. On offer: {items}", "그런 항목이 없습니다. 교환 가능: {items}";
    NoSuchPersona: "A story needs a `persona` that you have registered with `/persona register NAME`.", "창작물에는 `/persona register 이름`으로 등록한 `persona`가 필요합니다.";
    WrongStage: "That can't be done now: {id} is {stage}.", "지금은 할 수 없습니다. {id}의 상태: {stage}";
    WrongText: "That is not for the present text of {id}. Read it again; it is now {reference}.", "{id}의 현재 글에 대한 것이 아닙니다. 다시 읽어 주세요. 현재는 {reference}입니다.";
    Duplicate: "This text has been submitted already, as {id}.", "이미 {id}(으)로 제출된 글입니다.";
    SlugTaken: "The slug `{slug}` belongs to another member's text. Choose another.", "slug `{slug}`은(는) 다른 멤버의 글이 쓰고 있습니다. 다른 것을 골라 주세요.";
    CapReached: "{member} has had this month's {cap} publications. The count starts again on the 1st.", "{member} 님은 이번 달 발행 한도 {cap}편을 채웠습니다. 1일에 초기화됩니다.";
    TooManyOpen: "You have {limit} open submissions. Finish one, or `/withdraw` it.", "진행 중인 제출물이 {limit}건입니다. 하나를 끝내거나 `/withdraw`로 철회해 주세요.";
    AuthorBarred: "The author of {id} is not an active creator.", "{id}의 작성자가 활동 중인 크리에이터가 아닙니다.";
    Overdrawn: "That takes {price} P, which is more than the balance.", "{price} P가 필요하지만 잔액이 부족합니다.";
    Taken: "{name} is registered already.", "{name}은(는) 이미 등록되어 있습니다.";
    TooMany: "That would pass the limit of {limit} for `{what}`.", "`{what}`의 한도 {limit}을(를) 넘습니다.";
    Invalid: "`{field}` must be written like this: {example}", "`{field}`은(는) 이렇게 적어야 합니다: {example}";
    Usage: "Write it as {usage}", "이렇게 입력하세요: {usage}";
    NoText: "There is no text to submit. Attach a .md file in the submissions room, or put the text in a code block.", "제출할 글이 없습니다. 제출 채널에 .md 파일을 첨부하거나 코드 블록에 글을 넣어 주세요.";
    SeveralTexts: "Several Markdown files came together. Submit one at a time, or name it `article.md`.", "Markdown 파일이 여러 개입니다. 하나씩 제출하거나 본문을 `article.md`로 이름 붙여 주세요.";
    BadHeader: "The JSON after the prefix can't be read: {cause}", "접두어 뒤의 JSON을 읽을 수 없습니다: {cause}";
    Unreadable: "`{name}` can't be read: {cause}", "`{name}`을(를) 읽을 수 없습니다: {cause}";
    NotUtf8: "`{name}` is not UTF-8 text. Save it with the UTF-8 encoding.", "`{name}`은(는) UTF-8 텍스트가 아닙니다. UTF-8로 저장해 주세요.";
    Unavailable: "That could not be done: {cause}", "처리하지 못했습니다: {cause}";
}
