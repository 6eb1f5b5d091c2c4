## Schedules

schedule-faulty = `{ $schedule }` 일정은 설정에 오류가 있어 실행되지 않습니다({ $path }). 원인: { $reason }
schedule-failed = `{ $schedule }` 일정이 실패했습니다. 원인: { $reason }
schedule-paused = `{ $schedule }` 일정이 { $failures }회 연속 실패하여 일시 중지되었습니다. `guildhall cron resume { $schedule }` 명령으로 다시 시작할 수 있습니다.

## Effects that did not happen. They are listed under a scheduled reply.

effect-failed = { $tool } 호출이 실패했습니다
effect-refused = { $tool } 호출이 거부되었습니다
effect-unknown = { $tool } 호출의 결과를 알 수 없습니다
effect-waiting = { $tool } 호출이 대기 중입니다

## Health checks

check-failing =
    `{ $schedule }` 상태 점검이 { $failures }회 연속 실패했습니다.
    { $reason }
check-passes = `{ $schedule }` 상태 점검이 다시 정상입니다.
check-exit-code = 종료 코드 { $code }: { $output }
check-no-number = 출력이 숫자로 끝나지 않습니다: { $output }
check-above = 측정값({ $number })이 상한({ $limit })보다 큽니다
check-below = 측정값({ $number })이 하한({ $limit })보다 작습니다
http-status = HTTP { $status } 응답을 받았습니다

## Tasks

task-blocked = `{ $task }` 태스크를 진행할 수 없습니다. { $reason }.
task-needs-planner = 계획이 필요합니다. tasks.planner 설정에 { $doer } 이외의 에이전트를 지정해 주십시오
task-needs-verifier = 검증 담당의 보고가 필요합니다. tasks.verifier 설정에 { $doer } 이외의 에이전트를 지정해 주십시오
task-needs-cross-checker = 교차 검증이 필요합니다. tasks.crossChecker 설정에 { $doer }, { $verifier } 이외의 에이전트를 지정하거나 tasks.crossCheckModel 설정을 추가해 주십시오
task-verdict = { $state ->
    [cancelled] ⚠ 태스크 { $task } ({ $name }), 담당 { $doer }: **취소됨**. 완료된 것으로 보시면 안 됩니다.
   *[unverified] ⚠ 태스크 { $task } ({ $name }), 담당 { $doer }: **검증 실패**. 완료된 것으로 보시면 안 됩니다.
}
task-more-reasons = 외 { $count }건: `guildhall tasks show { $task }`
task-more-unverified = ⚠ 검증되지 않은 태스크가 { $count }개 더 있습니다. `guildhall tasks list` 명령으로 볼 수 있습니다.
task-unverified-in-run = ⚠ `{ $run }` 실행의 한 단계에서 맡긴 태스크가 검증되지 않았습니다. `guildhall tasks show { $task }` 명령으로 확인해 주십시오.
# $message is the stored sentence, which is English. $subject is the path, commit, command or reviewer that it is about.
task-difference = { $code ->
    [no-report] 보고 없이 끝났습니다
    [required-not-changed] 바꿔야 할 파일을 바꾸지 않았습니다: { $subject }
    [claimed-not-changed] 바꿨다고 보고했지만 이 태스크가 바꾼 내용이 없습니다: { $subject }
    [unreported-change] 바꾼 파일을 보고하지 않았습니다: { $subject }
    [forbidden-change] 건드리면 안 되는 파일이 바뀌었습니다: { $subject }
    [only-a-patch] 패치 파일만 작성하고 적용하지 않았습니다: { $subject }
    [no-such-commit] 보고에 적힌 커밋이 존재하지 않습니다: { $subject }
    [not-committed] 커밋했다는 보고가 사실과 다릅니다. 상세: { $message }
    [not-pushed] 푸시했다는 보고가 사실과 다릅니다. 상세: { $message }
    [not-checked] 결과를 확인할 수 없었습니다. 상세: { $message }
    [check-failed] 검사를 통과하지 못했습니다. 상세: { $message }
    [review-failed] 검토를 통과하지 못했습니다. 상세: { $message }
    [no-plan] 두 번 요청했지만 계획을 받지 못했습니다
    [no-review] 두 번 요청했지만 검토 보고를 받지 못했습니다. 상세: { $message }
    [unsettled] 검토하는 동안 파일이 계속 바뀌었습니다
    [timed-out] 제한 시간을 넘겼습니다. 상세: { $message }
    [cancelled] 작업이 끝나기 전에 취소되었으며, 이미 바뀐 내용은 되돌리지 않았습니다. 상세: { $message }
   *[other] { $message }
}

## A reply that waits for review

reply-held = 파일이 바뀌었으므로 검토를 통과할 때까지 답변을 보류합니다(태스크 { $task }).
reply-verified = ✓ 바뀐 파일 { $files }개가 검토를 통과했습니다(검토: { $reviewers }, 태스크 { $task }).
reply-unverified =
    ⚠ 검증에 실패했습니다(태스크 { $task }).
    { $facts }
    원래 답변은 다음과 같습니다.
    { $reply }

## A task's facts. Models and `tasks show` get the English lines too.

facts-differences = 보고와 다른 점:
facts-files = 바뀐 파일:
facts-calls = 명령과 도구 호출:
facts-checks = 다시 실행한 검사:
facts-left-by-checks = 검사가 남긴 파일:
facts-reviews = 검토:
facts-more = 외 { $count }건
facts-earlier-calls = 이전 호출 { $count }건
facts-no-file = 바뀐 파일이 없습니다.
facts-no-command = 실행한 명령이 없습니다.
facts-incomplete = 모든 파일을 확인하지는 못했습니다. git이 무시하는 파일의 변경은 이 목록에서 빠졌을 수 있습니다.
facts-file-added = { $path } (추가됨)
facts-file-removed = { $path } (삭제됨)
facts-file-edited = { $path } (수정됨)
facts-command-exited = `{ $command }`: 종료 코드 { $code }
facts-command-unfinished = `{ $command }`: 끝까지 실행되지 않았습니다
facts-command-unknown = `{ $command }`: 결과를 알 수 없습니다
facts-review-passed = { $role ->
    [cross-check] 교차 검증({ $agent }): 통과
   *[verifier] 검증({ $agent }): 통과
}
facts-review-failed = { $role ->
    [cross-check] 교차 검증({ $agent }): 실패
   *[verifier] 검증({ $agent }): 실패
}
facts-review-missing = { $role ->
    [cross-check] 교차 검증({ $agent }): 보고 없음
   *[verifier] 검증({ $agent }): 보고 없음
}
facts-repository = 저장소 { $path } (브랜치 없음):
facts-repository-at = 저장소 { $path } (브랜치 없음, 커밋 { $commit }):
facts-repository-on = 저장소 { $path } (브랜치 { $branch }):
facts-repository-on-at = 저장소 { $path } (브랜치 { $branch }, 커밋 { $commit }):
facts-commit-pushed = 새 커밋 { $id } (푸시됨): { $subject }
facts-commit-not-pushed = 새 커밋 { $id } (푸시되지 않음): { $subject }
facts-no-commit = 새 커밋이 없습니다
facts-branch-made = { $branch } 브랜치를 만들었습니다({ $to })
facts-branch-removed = { $branch } 브랜치를 삭제했습니다
facts-branch-moved = { $branch } 브랜치가 이동했습니다({ $from } → { $to })
facts-uncommitted = 커밋되지 않음: { $path }
facts-all-committed = 커밋되지 않은 변경이 없습니다

## Workflows

workflow-refused =
    워크플로 파일에 오류가 있어 적용하지 않았습니다. 이전 버전은 계속 실행됩니다.
    { $reason }
webhook-turn-failed = `{ $name }` 웹훅으로 온 요청에 답하지 못했습니다. 원인: { $reason } 자세한 내용은 `guildhall explain { $id }` 명령으로 볼 수 있습니다. 같은 시간대의 다른 실패는 따로 알리지 않습니다.
workflow-not-started = `{ $workflow }` 워크플로가 시작되지 않았습니다. 원인: { $reason }
workflow-live = `{ $workflow }` 워크플로가 게이트를 통과하여 이제 { $version } 버전이 정식으로 실행됩니다.
run-failed =
    ⚠ `{ $workflow }` 워크플로의 실행이 실패했습니다.
    { $reason }
    `guildhall workflow show { $run }` 명령으로 확인해 주십시오.
shadow-run-failed =
    ⚠ `{ $workflow }` 워크플로의 섀도 실행이 실패했습니다.
    { $reason }
    `guildhall workflow show { $run }` 명령으로 확인해 주십시오.
shadow-heading = `{ $workflow }` 워크플로의 섀도 실행 결과이며, 소유자에게만 보냅니다. 고치려면 이 글에 `정정: 잘못된 내용` 형식으로 답장하거나 `guildhall workflow correct { $run }` 명령을 사용해 주십시오.
shadow-skipped-calls = 정식 실행이 아니므로 다음 호출은 하지 않았습니다. 자세한 내용은 `guildhall workflow show { $run }` 명령으로 볼 수 있습니다.
shadow-skipped-call = { $agent } 에이전트가 하려던 일: { $action }

## The words that code adds to a workflow's output

digest-none = 없습니다.
digest-no-source = 어떤 출처도 읽지 못했습니다.
digest-gap = 누락: { $source } 출처를 읽지 못했습니다. { $reason }.
source-refused = 허용되지 않은 주소입니다. tools.web.fetch.allowHosts 설정을 확인해 주십시오
source-timed-out = 응답이 없었습니다
source-unreachable = 연결할 수 없었습니다
source-too-large = 크기가 tools.web.fetch.maxBytes 설정보다 큽니다
source-unreadable = 내용을 해석할 수 없었습니다({ $reason })
source-without-times = 항목 { $count }개 모두 시각을 읽을 수 없었습니다
source-without-addresses = 항목 { $count }개 모두 웹 주소가 없었습니다
item-failed = { $step } 단계에서 실패했습니다
digest-more-gaps = 누락이 { $count }건 더 있습니다.

## Workflows in chat

no-workflows = 팀에 워크플로가 없습니다.
run-usage = `/run 이름` 형식으로 쓰고, 입력값은 `이름=값` 형식으로 덧붙여 주십시오. 워크플로 목록:
run-started = `{ $run }` 실행을 시작했습니다. 결과는 워크플로 파일에 적힌 곳으로 갑니다.
shadow-run-started = `{ $run }` 섀도 실행을 시작했습니다. 결과는 소유자에게만 갑니다.
correct-usage = 워크플로가 올린 글에 `정정: 잘못된 내용` 또는 `반려: 이유` 형식으로 답장해 주십시오. 가장 최근 글에는 `/correct 이름 잘못된 내용`, `/reject 이름 이유` 명령도 쓸 수 있습니다.
run-corrected = `{ $run }` 실행의 정정으로 기록했습니다. 다음 실행에 전달합니다.
run-rejected = `{ $run }` 실행을 반려했습니다. 게이트 통과 실적에 들어가지 않으며, 적어 주신 이유는 다음 실행에 전달합니다.
command-not-done = 처리하지 못했습니다: { $reason }
corrections-recur = `{ $workflow }` 워크플로의 실행 세 건이 같은 이유로 정정되었지만, 고칠 스킬이 있는 단계가 없습니다. `guildhall workflow review { $workflow }` 명령으로 확인해 주십시오.
skill-proposed =
    `{ $workflow }` 워크플로의 실행 세 건이 같은 이유로 정정되어 `{ $skill }` 스킬의 변경을 제안했습니다.
    `guildhall skills workshop inspect { $id }` 명령으로 읽고, `guildhall workflow check { $workflow } --proposal { $id }` 명령으로 시험할 수 있습니다.
case-failed =
    ⚠ `{ $workflow }` 워크플로의 새 버전이 `{ $case }` 케이스를 통과하지 못해 섀도에 머뭅니다.
    { $reason }
    `guildhall workflow check { $workflow }` 명령으로 모든 케이스를 다시 실행할 수 있습니다.

## A workflow's review

review =
    {"**"}`{ $workflow }` 워크플로, 최근 { $days }일 리뷰**
    - 실행: { $runs }건 중 { $accepted }건 인정. 비용: ${ $cost }
    - 도구 호출: { $calls }. 재시도: { $retries }회
    - 누락: { $gaps }
    - 제외된 항목: { $dropped }
    - 검증: 최종 통과 { $valid }건, 출력이 한 번 이상 거부된 실행 { $refused }건
    - 전달: 성공 { $delivered }건, 실패 { $undelivered }건. 소요 시간 중앙값: { $seconds }초
    - 사람의 판단: 정정 { $corrected }건, 반려 { $rejected }건. 필드: { $fields }
review-run =
    {"**"}{ $day }** `{ $run }`
    - 도구 호출: { $calls }
    - 누락: { $gaps }
    - 검증: { $refusals }
    - 전달: { $delivery }
    - 정정: { $correction }
review-more = 그 이전에도 문제가 있었던 실행이 { $count }건 있습니다.
review-rejected = 반려
review-delivered = 전달됨
review-not-posted = 올린 글 없음
