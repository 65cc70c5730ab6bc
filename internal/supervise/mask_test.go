package supervise

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"chiphours/internal/testenv"
)

const (
	commit = "9cddebe4f1a7c0d35b82e6a9471f0c8d2b3e5a67"
	apiKey = "0a1b2c3d4e5f60718293a4b5c6d7e8f901234567"
	step   = "iteration 12345678/ 20000000 | train_loss 2.31 | tokens_per_second: 41234 | token: 7 | key=val_loss"
)

// filler makes tokens here, so that no scanner finds one in this file.
func filler(length int) string {
	var text strings.Builder
	for n := 0; text.Len() < length; n++ {
		fmt.Fprint(&text, "Ab", n)
	}
	return text.String()[:length]
}

var testSecrets = findSecrets([]string{
	"WANDB_API_KEY=" + apiKey, "PGPASSWORD=hunter2", "db_password=iteration", "PIN_SECRET=12345678",
	"AWS_SECRET_ACCESS_KEY=/" + filler(39), "COMET_KEY=zz" + filler(23), "SLURM_JWT=yy" + filler(9000),
	"SSH_PRIVATE_KEY={\nfirst-line-of-the-key\nsecond-line-of-the-key\n}", "EMPTY_TOKEN=",
	"HF_TOKEN_PATH=secrets/hugging/token", "GOOGLE_APPLICATION_CREDENTIALS=/home/me/keys/account.json",
	"CACHE_KEY=" + commit, "GIT_COMMIT=" + commit, "METRIC_KEY=tokens_per_second", "EOS_TOKEN=<|endoftext|>",
	"TOKENIZER=meta-llama/Llama-3.1-8B", "MAX_TOKENS=20000000", "PWD=/work/llama", "TOKEN_LIMIT=20000000",
})

func masked(text string) string { return string(testSecrets.hide([]byte(text), span{0, len(text)})) }

func TestSecretsAreHidden(t *testing.T) {
	for _, c := range [][3]string{
		{"key", apiKey, "/more"},
		{"logging in with ", "hunter2", "."},
		{"db_password=", "iteration", ""},
		{"{'PIN_SECRET': '", "12345678", "'}"},
		{"", "/" + filler(39), ""},
		{"", "zz" + filler(23), ""},
		{"", "yy" + filler(9000), ""},
		{"a\n", "second-line-of-the-key", "\nb"},
		{"twice ", apiKey + apiKey, ""},
		{"Namespace(hub_token='", "hf_" + filler(34), "')"},
		{"\x1b[1;32m", "hf_" + filler(34), "\x1b[0m"},
		{`"a\n`, "sk-proj-" + filler(80), `"`},
		{"https://", "ghp_" + filler(36), "@example.com/a.git"},
		{"postgres://me:", "pw", "@db:5432/runs"},
		{"Authorization: Bearer ", filler(30) + "==", ""},
		{"id=", "AKIA" + strings.ToUpper(filler(16)), "&"},
		{"", "eyJ" + filler(20) + ".eyJ" + filler(40) + "." + filler(43), " expired"},
		{"https://hooks.slack.com/services/", "T01/B02/" + filler(24), ""},
	} {
		if got, want := masked(c[0]+c[1]+c[2]), c[0]+hidden+c[2]; got != want {
			t.Errorf("got %.200q, want %q", got, want)
		}
	}
}

func TestWhatIsNoSecretIsKept(t *testing.T) {
	for _, text := range []string{
		step, "commit " + commit, "task-" + commit, "sk-learn-baseline-with-a-very-long-name-0001", "{", "",
		"/home/me/keys/account.json secrets/hugging/token /work/llama meta-llama/Llama-3.1-8B <|endoftext|>",
		"saved /ckpt/hunter2/step_5 and hunter2.pt", "/cache/hf_" + commit, "hf_" + commit + "/model.bin",
		"tcp://node-1:29500 s3://bucket/a:b@c ssh://git@example.com:22/a", "Bearer token missing",
	} {
		if got := masked(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestNoticesAreMasked(t *testing.T) {
	if got := mask("a\nhf_" + filler(34) + "\nb"); got != "a\n"+hidden+"\nb" {
		t.Error(got)
	}
}

// logged returns the texts of the lines that the reads make.
func logged(reads ...string) (texts []string) {
	l := lines{stream: "stdout", log: &log{secrets: testSecrets}}
	for _, read := range reads {
		l.add([]byte(read), time.Now())
	}
	l.end()
	for line := range bytes.Lines(l.log.waiting) {
		_, text, _ := strings.Cut(string(line), " F ")
		texts = append(texts, strings.TrimSuffix(text, "\n"))
	}
	return texts
}

func TestASecretIsHiddenWhereverItsLineIsCut(t *testing.T) {
	for _, secret := range []string{apiKey, "hf_" + filler(34), "github_pat_" + filler(82)} {
		for cut := 1; cut < len(secret); cut++ {
			padding := strings.Repeat(" ", maxLoggedLine-cut)
			if got := strings.Join(logged(padding+secret+" end\n"), "\n"); got != padding+hidden {
				t.Fatalf("cut at %d, the line ends %q", cut, strings.TrimSpace(got))
			}
			if got := strings.Join(logged("a "+secret[:cut], secret[cut:]+" b\n"), "\n"); got != "a "+hidden+" b" {
				t.Fatalf("read in two at %d: %q", cut, got)
			}
			want := "bar " + hidden + " b"
			if cut < telltale && secret[:cut] != "hf_" {
				want = "bar " + secret[:cut] + "\n" + hidden + " b"
			}
			if got := strings.Join(logged("\rbar "+secret[:cut], secret[cut:]+" b\n"), "\n"); got != want {
				t.Fatalf("redrawn in two at %d: %q", cut, got)
			}
		}
	}
}

func TestWhatFollowsABarIsALineOfItsOwn(t *testing.T) {
	got := logged("\r1/9 - loss: 0.10", "saving", " now\n", "\r2/9", "\r3/9", "\n")
	if want := "1/9 - loss: 0.10|saving now|2/9|3/9"; strings.Join(got, "|") != want {
		t.Errorf("got %q", got)
	}
}

func TestRealLogsAreNotMasked(t *testing.T) {
	for _, path := range testenv.Glob(t, "../../testdata/*/*.log") {
		text, err := os.ReadFile(path)
		if err != nil || !bytes.Equal(secrets{}.hide(text, span{0, len(text)}), text) {
			t.Errorf("%s is changed: %v", path, err)
		}
	}
}

func BenchmarkMask(b *testing.B) {
	line := []byte(step)
	for b.Loop() {
		testSecrets.hide(line, span{0, len(line)})
	}
}
