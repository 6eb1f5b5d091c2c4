## 명령

new-conversation = 새 대화를 시작했습니다.
unknown-command = 없는 명령입니다: /{ $command }
nothing-to-continue = 이어서 할 작업이 없습니다. 턴이 한도에 걸려 멈추면 하루 안에 /continue 명령으로 이어서 할 수 있습니다. /continue 5 명령은 예산 $5를 추가합니다.
continue-after-reset = 그 턴 이후에 대화가 초기화되어 이어서 할 수 없습니다. 다시 요청해 주세요.
memory-how = 변경 하나를 전부 보려면 /memory 번호, 되돌리려면 /memory undo 번호 형식으로 입력하세요.
memory-no-changes = 아직 수정하거나 정리한 메모가 없습니다.
memory-no-such-change = 그런 변경이 없습니다. /memory 명령으로 최근 변경을 볼 수 있습니다.
memory-correction = 변경 { $number }, { $time }: 메모 수정
memory-consolidation = 변경 { $number }, { $time }: 새 메모를 MEMORY.md에 정리
memory-undone = 변경 { $number }, { $time }: 되돌림
memory-undo-for-owners = 방에서는 소유자만 변경을 되돌릴 수 있습니다.
memory-changed-since = 그 뒤에 같은 줄이 바뀌어 되돌리지 않았습니다. 나중의 변경을 먼저 되돌리거나 MEMORY.md를 직접 고쳐 주세요.
memory-failed = 메모를 사용할 수 없습니다: { $cause }
nothing-to-compact = 압축할 대화가 없습니다.
no-summary = 모델이 요약을 작성하지 않아 대화를 압축하지 못했습니다.
compacted = 턴 { $turns }개를 요약으로 압축했습니다. 약 { $before }토큰에서 { $after }토큰으로 줄었습니다.
status-model = 모델: `{ $model }`, 컨텍스트 { $tokens }토큰
status-no-model = 모델: 사용할 수 있는 모델이 없습니다
status-session = 세션: `{ $session }`
status-conversation = 대화: 턴 { $turns }개, 약 { $tokens }토큰
status-conversation-with-summary = 대화: 턴 { $turns }개와 요약, 약 { $tokens }토큰
status-spent-in-session = 이 세션의 사용액: { $amount }
status-queue-mode = 대기열 모드: { $mode }
status-spent-today = 오늘 사용액: { $amount } (예산 { $budget })
status-working = { $seconds }초째 작업 중, 대기 { $waiting }건
usage-tokens = 토큰: 입력 { $sent }, 출력 { $received }
usage-lately = 최근 { $days }일 사용액: { $amount }
model-how = /model 뒤에 번호나 이름을 적어 고르세요.
model-how-for-owners = /model 뒤에 번호나 이름을 적어 고르세요. 소유자는 다른 모델도 `provider/model` 형식으로 고를 수 있습니다.
model-not-offered = `{ $model }`은(는) 고를 수 있는 모델 하나를 가리키지 않습니다:
model-not-changed = 모델을 바꾸지 않았습니다. { $cause }
choice-holds = /{ $command } default를 보낼 때까지 이 대화에 적용됩니다.
effort-now = 추론 강도: { $effort }
effort-unset = 추론 강도: 모델 기본값
effort-how = /think 뒤에 off, minimal, low, medium, high, xhigh, max 중 하나를 적어 고르세요.

## While a reply is written, and its files

at-work = ⚙️ `{ $tool }` 사용 중…
listening = 🎧 듣는 중…
file-not-sent = ⚠ 파일을 보내지 못했습니다: `{ $cause }`
too-many-files = ⚠ 처음 { $limit }개 파일만 보냈습니다.

## 답변 없이 끝난 턴

agent-removed = { $agent } 에이전트가 설정에서 삭제되어 답변할 수 없습니다.
message-set-aside = 이 메시지를 처리할 때마다 서비스가 중단되어 처리를 그만두었습니다. 더 짧게 쓰거나 첨부 파일을 빼고 다시 보내 주세요. 원인은 `guildhall logs`에 남아 있을 수 있습니다.
too-many-tries = 여러 번 시도했지만 끝내지 못했습니다. 중단된 서비스가 있는지 `guildhall status` 명령으로 확인해 주세요.
cannot-start = 시작할 수 없습니다: { $cause }
interrupted = 새 메시지가 도착하여 중단했습니다.
schedule-paused = `{ $schedule }` 일정을 일시 중지했습니다. { $agent } 에이전트가 { $count }번 연속으로 할 일을 찾지 못했습니다(`budget.idleRuns`). 누군가 이 에이전트에게 메시지를 보내면 다시 실행됩니다.

## 예산. $budget에는 budget-of 문구 중 하나가, $amount에는 달러 금액이나 amount-tokens가 들어갑니다.

amount-tokens = { $count }토큰
budget-of-turn = 이 턴의 예산 { $amount }
budget-of-agent = { $agent } 에이전트의 하루 예산 { $amount }
budget-of-sender = 사용자별 하루 예산 { $amount }
budget-of-team = 팀의 하루 예산 { $amount }
budget-spent = 남은 예산이 부족하여 중단했습니다({ $budget }).
budget-spent-today = 남은 예산이 부족하여 중단했습니다({ $budget }). 예산은 자정에 초기화됩니다.
budget-held = 진행 중인 다른 호출이 남은 예산을 예약하고 있어 중단했습니다({ $budget }). 잠시 후 다시 시도해 주세요.
owners-turn-budget = { $agent } 에이전트의 턴이 예산 한도에 도달했습니다({ $amount }).
owners-agent-budget = { $agent } 에이전트가 하루 예산 한도에 도달했습니다({ $amount }).
owners-sender-budget = { $agent } 에이전트와 대화하는 `{ $sender }` 사용자가 하루 예산 한도에 도달했습니다({ $amount }).
owners-team-budget = 팀이 하루 예산 한도에 도달했습니다({ $amount }).
owners-budget-held = 진행 중인 호출이 예약한 양도 포함한 것입니다.
owners-budget-remedy = 더 허용하려면 `{ $setting }` 값을 올려 주세요.

## 한도. 처음 두 문구는 wrapped-up의 $reason에 들어갑니다.

budget-nearly-spent = 예산을 거의 다 썼습니다({ $budget })
steps-nearly-used = 이 턴에 허용된 { $count }단계를 거의 다 썼습니다
wrapped-up = (작업을 여기서 마무리했습니다. { $reason }.)
stopped-at-steps = 이 턴에 허용된 { $count }단계를 모두 사용하여 중단했습니다(`budget.stepsPerTurn`).
stopped-in-loop = 같은 작업을 반복하고 있어 중단했습니다. `{ $tool }` 도구를 { $count }번 호출했지만 결과가 같았습니다.
owners-turn-at-limit = { $agent } 에이전트의 `{ $turn }` 턴이 한도에 걸려 끝났습니다. { $reply }
continue-offer = 소유자가 /continue 명령을 보내면 예산을 { $amount } 추가하여 이어서 진행합니다.
button-continue = { $amount } 추가하고 계속
button-cancel-task = { $task } 태스크 취소

## 보호 장치

suspicious =
    { $sign ->
        [repeated] 알림: 보내신 메시지가 같은 질문을 { $limit }번 반복했습니다. 이를 소유자에게 알렸습니다.
        [long] 알림: 보내신 메시지가 길이가 { $limit }자를 넘습니다. 이를 소유자에게 알렸습니다.
       *[encoded] 알림: 보내신 메시지가 인코딩된 내용을 담고 있습니다. 이를 소유자에게 알렸습니다.
    }
suspicious-refused =
    { $sign ->
        [repeated] 알림: 보내신 메시지가 같은 질문을 { $limit }번 반복했습니다. 메시지는 읽지 않았으며, 이를 소유자에게 알렸습니다.
        [long] 알림: 보내신 메시지가 길이가 { $limit }자를 넘습니다. 메시지는 읽지 않았으며, 이를 소유자에게 알렸습니다.
       *[encoded] 알림: 보내신 메시지가 인코딩된 내용을 담고 있습니다. 메시지는 읽지 않았으며, 이를 소유자에게 알렸습니다.
    }
owners-suspicious =
    { $sign ->
        [repeated] `{ $sender }` 사용자가 { $agent } 에이전트에게 보낸 메시지가 같은 질문을 { $limit }번 반복했습니다.
        [long] `{ $sender }` 사용자가 { $agent } 에이전트에게 보낸 메시지가 길이가 { $limit }자를 넘습니다.
       *[encoded] `{ $sender }` 사용자가 { $agent } 에이전트에게 보낸 메시지가 인코딩된 내용을 담고 있습니다.
    } `guildhall explain { $message }` 명령으로 확인해 주세요.
reply-withheld = 답변에 기밀 정보가 들어 있어 보내지 않았습니다. 이를 소유자에게 알렸습니다.
owners-withheld = { $agent } 에이전트의 답변에 기밀 정보가 들어 있어 보내지 않았습니다({ $secret }). 턴: `{ $turn }`

## 답변 아래에 붙는 문구

demo-label = (데모: 아주 작은 로컬 모델이 작성한 답변입니다. 제대로 된 답변을 받으려면 .env 파일에 제공자의 키를 넣어 주세요.)
receipt-exit-code = `{ $tool }` 도구가 실패했습니다(종료 코드 { $code })
receipt-failed = `{ $tool }` 도구가 실패했습니다
receipt-refused = `{ $tool }` 도구 호출이 거부되었습니다
receipt-pending = `{ $tool }` 도구는 대기 중이며 아직 실행되지 않았습니다
receipt-unknown = `{ $tool }` 도구가 도중에 끊겨 결과를 알 수 없습니다
receipt-more = 그 외 { $count }건
tally = 도구 { $tools }개 실행, 파일 { $files }개 변경
tally-files-unknown = 도구 { $tools }개 실행, 파일 변경 여부는 알 수 없음
tally-partial = 도구 { $tools }개 실행, 파일 { $files }개 이상 변경, 일부는 확인하지 못함
reply-cut-off = (답변이 길이 제한에 걸려 잘렸습니다: { $limit })
length-limit =
    { $limit ->
        [budget] 남은 예산으로 쓸 수 있는 { $tokens }토큰
        [model] 모델의 `maxTokens` 값인 { $tokens }토큰
        [request] 이 요청에 허용된 { $tokens }토큰
        [window] 모델의 `contextWindow` 절반인 { $tokens }토큰
       *[setting] `maxOutputTokens` 값인 { $tokens }토큰
    }

## 모델. model- 문구는 모델 이름과 콜론 뒤에 나옵니다.

models-down = 지금은 응답하는 모델이 없습니다. 최대 { $minutes }분 동안 계속 시도하겠습니다.
no-model-answered = 어떤 모델도 답변하지 못했습니다.
model-none = 설정된 모델이 없습니다. `guildhall setup`을 실행하거나, 홈 폴더의 .env 파일에 ANTHROPIC_API_KEY 같은 제공자 키를 넣거나, guildhall.json5 파일에 agents.defaults.model 값을 설정해 주세요. 제공자 목록은 `guildhall models list` 명령으로 볼 수 있습니다
model-unknown = 알 수 없는 모델입니다: { $remedy }
model-secret-missing = 키를 읽을 수 없습니다: { $cause }
model-did-you-mean = 혹시 `{ $model }` 모델을 쓰려고 하셨습니까?
model-retired = 제공이 종료된 모델입니다({ $fact }). 다른 모델을 지정해 주세요: { $replacement }
model-unreadable = 응답을 읽을 수 없습니다. 제공자의 `api`와 `baseUrl` 설정을 확인해 주세요
model-unreachable = 연결할 수 없습니다. 서버가 실행 중인지, `baseUrl` 설정이 맞는지 확인해 주세요
model-bad-settings = `baseUrl`, 키, 헤더 중에 요청에 쓸 수 없는 값이 있습니다. 확인해 주세요
model-broke-off = 답변이 도중에 끊겼습니다
model-timed-out = { $seconds }초 안에 끝나지 않았습니다. 제공자의 `timeoutSeconds` 값을 올려 주세요
model-cooling = 앞으로 { $seconds }초 동안 요청이 제한됩니다
model-paced = `requestsPerMinute` 한도를 모두 써서 { $seconds }초를 더 기다려야 합니다
model-rejected = 제공자가 요청을 거부했습니다
model-too-long = 메시지가 너무 깁니다. 내용을 줄이거나 /new 명령으로 새 대화를 시작해 주세요
model-bad-call = 도구 호출의 형식이 잘못되었습니다
model-no-credit = 계정에 남은 크레딧이 없습니다
model-bad-key = 제공자가 키를 거부했습니다. 제공자에서 키를 다시 복사해 `guildhall setup`으로 저장해 주세요
model-denied = 제공자가 접근을 거부했습니다
model-rate-limited = 요청 속도 제한에 걸렸습니다
model-redirects = 주소가 다른 곳으로 리디렉션됩니다. `baseUrl` 설정을 고쳐 주세요
model-overloaded = 제공자에 장애나 과부하가 발생했습니다
model-not-found = 모델을 찾을 수 없습니다. 모델 이름과 `baseUrl` 설정을 확인해 주세요
model-declined = 모델이 답변을 거절했습니다
model-stopped-early = 모델이 도중에 멈췄습니다
model-window-full = 컨텍스트가 가득 찼습니다. /new 명령으로 새 대화를 시작해 주세요
model-cut-off = 답변이 길이 제한에 걸려 잘렸습니다: { $limit }
model-call-as-text = 도구 호출을 일반 텍스트로 작성했습니다. 서버에서 도구 호출 기능이 켜져 있는지 확인해 주세요
model-empty-reply = 답변이 비어 있습니다
model-no-vision = 이미지를 볼 수 없는 모델입니다. `imageModel` 설정에 이미지를 지원하는 모델을 지정해 주세요
model-no-embeddings = 임베딩을 지원하지 않는 API입니다
model-missing-vectors = 받은 벡터의 수가 텍스트의 수와 다릅니다
model-stream-too-long = 8 MiB를 넘는 이벤트나 256 MiB를 넘는 스트림을 보냈습니다
model-too-many-calls = 한 번에 64개가 넘는 도구 호출을 요청했습니다
model-reply-too-long = 답변이 1 MiB를 넘었습니다
model-calls-too-long = 도구 호출이 1 MiB를 넘었습니다
model-reasoning-too-long = 답변과 추론이 3 MiB를 넘었습니다
model-too-many-parts = 답변이 1,024개가 넘는 조각으로 이루어져 있습니다
model-no-audio = 이 API는 음성을 다루지 않습니다
model-sound-too-long = 녹음이 8 MiB보다 큽니다. 더 짧게 말하게 하세요
