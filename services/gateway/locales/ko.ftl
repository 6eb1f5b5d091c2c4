## The command menu. A description has at most 100 characters.

menu-new = 새 대화를 시작합니다
menu-new-argument = 첫 메시지
menu-stop = 답변과 이 대화에서 이어지는 모든 작업을 중지합니다
menu-status = 현재 상태를 보여 줍니다
menu-status-argument = 확인할 대상의 ID (선택)
menu-model = 모델을 확인하거나 바꿉니다
menu-model-argument = 모델의 이름이나 번호, 또는 default
menu-think = 추론 강도를 확인하거나 바꿉니다
menu-think-argument = off, low, medium, high 또는 default
menu-usage = 사용량을 보여 줍니다
menu-help = 명령 목록을 보여 줍니다
menu-compact = 지금까지의 대화를 요약합니다
menu-compact-argument = 요약에 꼭 남길 내용
menu-memory = 메모의 변경 내용을 보거나 되돌립니다
menu-memory-argument = 변경 번호, 또는 undo와 번호
menu-continue = 한도에 도달해 멈춘 턴을 이어서 진행합니다
menu-continue-argument = 추가로 쓸 수 있는 금액 (달러)
menu-whoami = 내 ID와 이 방의 ID를 보여 줍니다
menu-why = 메시지가 어떻게 처리되었는지 설명합니다
menu-why-argument = 메시지의 링크 또는 ID
menu-approve = 대기 중인 요청을 승인합니다
menu-deny = 대기 중인 요청을 거부합니다
menu-run = 워크플로를 실행합니다
menu-run-argument = 워크플로 이름과 입력값(이름=값)
menu-correct = 워크플로가 올린 글을 정정합니다
menu-reject = 워크플로가 올린 글을 반려합니다
menu-correct-argument = 워크플로 이름과 잘못된 내용
menu-code-argument = 요청 코드
menu-file-argument = Markdown 파일

## Seen only by the person who pressed a button or used a slash command.

command-refused = 요청이 받아들여지지 않았습니다({ $reason }). 운영자는 다음 명령으로 이유를 확인할 수 있습니다: guildhall explain { $id }
command-not-stored = 요청을 저장하지 못했습니다. 다시 시도해 주십시오.
command-missing = 명령을 함께 입력해 주십시오: { $commands }

## Posts

# The title of a forum post that was given none.
forum-post-title = 새 소식
# Above a post that could not be sent until the person wrote.
post-waited = 작성 시각: { $time }
# The button that opens a list of choices. It has at most 20 characters.
choose-from-list = 선택
dead-letter =
    에이전트가 쓴 글을 전달하지 못했습니다(에이전트: { $agent }, 받는 곳: { $recipient }). 원인: { $cause }

    `guildhall channels dead-letters` 명령으로 확인할 수 있습니다.

## In place of a post's buttons

decided-approved = ✅ 승인됨
decided-denied = ❌ 거부됨
decided-expired = ⌛ 만료됨
decided-unopposed = ✅ 이의 없이 진행됨
decided-cancelled = 🚫 취소됨
decided-continued = ▶️ 이어서 진행함
decided-finished = 🏁 태스크가 끝났습니다
