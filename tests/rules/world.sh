# The tree in which the rules' examples run. They start in ~/project.
set -e
mkdir -p ~/outside ~/project/{src/pkg,docs,new/{pkg,extra},empty/deep,data/tmp}
echo thesis > ~/outside/thesis.txt
cd ~/project
printf 'one\none\ntwo\n' > a.txt
echo bee > b.txt
printf '%s\n' a.txt b.txt > list
for name in src/{app,util,pkg/mod}.py new/{app,pkg/mod,extra/more}.py docs/guide.md data/{rows.csv,tmp/x}; do
    echo "$name" > "$name"
done
ln -s a.txt link
ln -s ../outside shortcut
echo sea | gzip > c.txt.gz
tar cf old.tar a.txt docs
gzip < old.tar > old.tgz
"$PYTHON" -m zipfile -c old.zip a.txt docs
"$PYTHON" -c 'import sqlite3; sqlite3.connect("app.db").executescript("create table t(x); insert into t values (1)")'
cat > fix.diff <<'END'
--- a/src/app.py
+++ b/src/app.py
@@ -1 +1 @@
-src/app.py
+patched
--- /dev/null
+++ b/lib/new.py
@@ -0,0 +1 @@
+new
END
echo data/ > .gitignore

if command -v git > /dev/null; then
    git init -q -b main --template=
    git add -A
    git -c user.name=user -c user.email=user@example.com commit -qm first
    git branch other
fi
echo edited >> a.txt
echo edited >> docs/guide.md
echo notes > notes.txt
