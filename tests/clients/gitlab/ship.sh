#!/bin/sh
# usage: ship.sh BASE_URL
#
# Takes a change from an issue to its merge with glab and git, in the company of `gitlab_default`.
# It works in the current folder.
set -eux

base=$1
address=${base#http://}
export GITLAB_HOST="${address%%/*}" GLAB_CONFIG_DIR="$PWD/glab" GLAB_CHECK_UPDATE=false GLAB_SEND_TELEMETRY=false
export GIT_CONFIG_GLOBAL="$PWD/gitconfig" GIT_CONFIG_NOSYSTEM=1 GIT_TERMINAL_PROMPT=0 NO_COLOR=1

glab config set --global no_prompt true
glab config set --host "$GITLAB_HOST" api_protocol http
glab config set --host "$GITLAB_HOST" subfolder "${address#*/}"
git config --global user.name Tester
git config --global user.email tester@example.com

become() {
    export GITLAB_TOKEN="actor:$1"
    git config --global http.extraHeader "Authorization: Bearer $GITLAB_TOKEN"
}

# Runs glab, which has to succeed and print the text.
shows() {
    text=$1
    shift
    printed=$(glab "$@")
    case $printed in *"$text"*) ;; *) exit 1 ;; esac
}

become lead
git init --quiet --initial-branch main product
cd product
git remote add origin "$base/acme/product.git"
echo 'return sum(xs[1:])' > cart.py
git add cart.py
git commit --quiet --message Start
git push --quiet origin main
shows acme/product repo list
shows 'What Acme sells' repo view
glab label create --name cart
shows cart label list

become qa
for number in 1 2 3; do
    glab issue create --yes --title "Bug $number" --description 'It skips an item.' --label bug --assignee engineer
done
shows 'Bug 1' issue list --per-page 2 --page 2
shows 'Bug 1' api --paginate 'projects/1/issues?per_page=1'
shows 'Bug 2' issue list --search 'bug 2' --label bug --assignee engineer --not-label cart
glab issue note 1 --message 'Seen again.'
shows 'Seen again.' issue view 1 --comments
glab issue update 2 --label cart --unlabel bug --unassign
glab issue close 2

become engineer
git switch --quiet --create fix/cart
echo 'return sum(xs)' > cart.py
git commit --quiet --all --message 'Sum every item'
git push --quiet --set-upstream origin fix/cart
glab mr create --yes --draft --title 'Sum every item' --description 'Closes #1' --reviewer lead
glab mr update 1 --ready
glab ci run --branch fix/cart
shows pending ci list
shows test ci get --branch fix/cart

become director
glab api admin/pipelines/1/complete --field status=success

become lead
shows 'Sum every item' mr list --reviewer lead
shows '+return sum(xs)' mr diff 1
shows 'diff --git a/cart.py' mr diff 1 --raw
shows 'Bug 1' mr issues 1
glab mr note 1 --message 'Looks right.'
shows 'Looks right.' mr view fix/cart --comments
glab mr approve 1
shows lead mr approvers 1
glab mr rebase 1
glab mr merge 1 --yes --squash --remove-source-branch
glab release create v1 --ref main --notes First
shows First release view v1
shows v1 release list

git switch --quiet main
git pull --quiet --ff-only origin main
grep --fixed-strings 'sum(xs)' cart.py
git fsck --strict
