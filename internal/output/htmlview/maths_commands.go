package htmlview

import (
	"cmp"
	"strings"
)

// Tables are constants and not maps, which every command of the program would pay to build. Each entry of the first three is name=value.
const (
	symbols = " alpha=α beta=β gamma=γ delta=δ epsilon=ϵ varepsilon=ε zeta=ζ eta=η theta=θ vartheta=ϑ iota=ι kappa=κ lambda=λ mu=μ nu=ν xi=ξ pi=π varpi=ϖ " +
		"rho=ρ varrho=ϱ sigma=σ varsigma=ς tau=τ upsilon=υ phi=ϕ varphi=φ chi=χ psi=ψ omega=ω Gamma=Γ Delta=Δ Theta=Θ Lambda=Λ Xi=Ξ Pi=Π Sigma=Σ Upsilon=Υ " +
		"Phi=Φ Psi=Ψ Omega=Ω ell=ℓ hbar=ℏ imath=ı jmath=ȷ Re=ℜ Im=ℑ aleph=ℵ infty=∞ partial=∂ nabla=∇ emptyset=∅ varnothing=∅ " +
		"sum=∑ prod=∏ coprod=∐ int=∫ iint=∬ iiint=∭ oint=∮ bigcup=⋃ bigcap=⋂ bigoplus=⨁ bigotimes=⨂ bigvee=⋁ bigwedge=⋀ " +
		"times=× div=÷ cdot=⋅ pm=± mp=∓ ast=∗ star=⋆ circ=∘ bullet=∙ oplus=⊕ ominus=⊖ otimes=⊗ odot=⊙ cup=∪ cap=∩ setminus=∖ backslash=∖ wedge=∧ land=∧ " +
		"vee=∨ lor=∨ " +
		"neg=¬ lnot=¬ le=≤ leq=≤ leqslant=⩽ ge=≥ geq=≥ geqslant=⩾ ne=≠ neq=≠ lt=< gt=> ll=≪ gg=≫ lesssim=≲ gtrsim=≳ approx=≈ sim=∼ simeq=≃ cong=≅ equiv=≡ " +
		"propto=∝ " +
		"triangleq=≜ coloneqq=≔ doteq=≐ prec=≺ succ=≻ preceq=⪯ succeq=⪰ in=∈ notin=∉ ni=∋ subset=⊂ subseteq=⊆ supset=⊃ supseteq=⊇ forall=∀ exists=∃ " +
		"mid=∣ parallel=∥ perp=⊥ bot=⊥ top=⊤ intercal=⊺ dagger=† prime=′ angle=∠ triangle=△ square=□ Box=□ therefore=∴ because=∵ vdash=⊢ models=⊨ colon=: " +
		"to=→ rightarrow=→ gets=← leftarrow=← leftrightarrow=↔ Rightarrow=⇒ Leftarrow=⇐ Leftrightarrow=⇔ longrightarrow=⟶ longleftarrow=⟵ Longrightarrow=⟹ " +
		"longleftrightarrow=⟷ Longleftrightarrow=⟺ implies=⟹ iff=⟺ mapsto=↦ uparrow=↑ downarrow=↓ rightleftharpoons=⇌ " +
		"dots=… ldots=… dotsc=… cdots=⋯ dotsb=⋯ vdots=⋮ ddots=⋱ langle=⟨ rangle=⟩ lfloor=⌊ rfloor=⌋ lceil=⌈ rceil=⌉ lbrace={ rbrace=} lbrack=[ rbrack=] " +
		"vert=| lvert=| rvert=| Vert=‖ lVert=‖ rVert=‖ |=‖ {={ }=} %=% $=$ #=# &=& _=_ "
	accents  = " hat=ˆ widehat=ˆ bar=¯ tilde=˜ widetilde=˜ dot=˙ ddot=¨ check=ˇ breve=˘ acute=´ vec=→ overrightarrow=→ "
	fontsFor = " mathbf=bf boldsymbol=bf bm=bf pmb=bf mathbb=bb Bbb=bb mathcal=cal mathscr=cal mathfrak=frak mathrm=rm mathsf=sf mathtt=tt mathit=it "

	functions = " arccos arcsin arctan arg argmax argmin cos cosh cot coth csc deg det dim exp gcd inf ker lg lim liminf limsup ln log max min Pr sec sin " +
		"sinh sup tan tanh "
	withLimits = ` \sum \prod \coprod \bigcup \bigcap \bigoplus \bigotimes \bigvee \bigwedge \lim \liminf \limsup \max \min \argmax \argmin \sup \inf ` +
		`\underbrace \overbrace `
	ignored = " ! nonumber notag hline textstyle scriptstyle tiny scriptsize footnotesize small normalsize large Large LARGE huge Huge mathop mathbin " +
		"mathrel "
	sizes = " big Big bigg Bigg bigl Bigl biggl Biggl bigr Bigr biggr Biggr middle "
)

func lookUp(table, name string) string {
	_, rest, _ := strings.Cut(table, " "+name+"=")
	value, _, _ := strings.Cut(rest, " ")
	return value
}

func (t *tex) command(name string) string {
	switch {
	case strings.TrimSpace(name) == "":
		return space(5)
	case lookUp(symbols, name) != "":
		return t.character(lookUp(symbols, name))
	case lookUp(accents, name) != "":
		return tag("mover", `accent="true"`, t.argument(), tag("mo", `stretchy="false"`, lookUp(accents, name)))
	case lookUp(fontsFor, name) != "":
		defer func(font string) { t.font = font }(t.font)
		t.font = lookUp(fontsFor, name)
		return t.argument()
	case among(functions, name):
		return tag("mrow", "", space(2), tag("mi", "", name))
	case among(ignored, name):
		return "<mrow></mrow>"
	case among(sizes, name):
		return t.character(t.delimiter())
	case among(" text textrm textit textbf textsf texttt textnormal mbox hbox ", name):
		return t.text(strings.TrimPrefix(name, "text"))
	case among(" , : ; > quad qquad ", name):
		return space(map[string]int{",": 3, ":": 4, ">": 4, ";": 5, "quad": 18, "qquad": 36}[name])
	}
	return t.construct(name)
}

func (t *tex) construct(name string) string {
	switch name {
	case "frac", "dfrac", "tfrac", "cfrac":
		return tag("mfrac", "", t.argument(), t.argument())
	case "binom", "dbinom", "tbinom":
		return binomial(t.argument(), t.argument())
	case "sqrt":
		if !t.accept("[") {
			return tag("msqrt", "", t.argument())
		}
		index := t.row("]")
		t.expect("]")
		return tag("mroot", "", t.argument(), index)
	case "left":
		return tag("mrow", "", fence(t.delimiter()), t.table(`\right`, ""), fence(t.delimiter()))
	case "begin":
		return t.environment(strings.TrimSuffix(t.verbatim(), "*"))
	case "operatorname":
		t.accept("*")
		return tag("mrow", "", t.text("rm"), space(2))
	case "overline", "underline", "boxed":
		return tag("mrow", `class="`+name+`"`, t.argument())
	case "overbrace":
		return tag("mover", "", t.argument(), fence("⏞"))
	case "underbrace":
		return tag("munder", "", t.argument(), fence("⏟"))
	case "overset", "stackrel":
		above := t.argument()
		return attach(t.argument(), "", above, true)
	case "underset":
		below := t.argument()
		return attach(t.argument(), below, "", true)
	case "substack":
		return t.argument()
	case "phantom":
		return tag("mphantom", "", t.argument())
	case "not":
		return tag("mo", "", escape(t.delimiter())+"\u0338")
	case "mod", "bmod":
		return tag("mo", "", "mod")
	case "pmod":
		return tag("mrow", "", space(9), "<mtext>(mod\u00a0</mtext>", t.argument(), "<mtext>)</mtext>")
	case "tag":
		return tag("mrow", "", space(36), tag("mtext", "", "("+escape(t.verbatim())+")"))
	case "label", "color", "textcolor", "hspace", "vspace":
		t.verbatim()
		return space(map[string]int{"hspace": 9}[name])
	}
	return t.fail()
}

func (t *tex) delimiter() string {
	token := t.next()
	if name, ok := strings.CutPrefix(token, `\`); ok {
		if token = lookUp(symbols, name); token == "" {
			t.fail()
		}
	}
	return token
}

// text reads words, among which there may be formulas again.
func (t *tex) text(font string) string {
	var items []string
	plain := strings.NewReplacer(`\_`, "_", `\%`, "%", `\&`, "&", `\#`, "#", `\{`, "{", `\}`, "}", `\,`, "\u2009",
		`\ `, "\u00a0", " ", "\u00a0", "~", "\u00a0", "{", "", "}", "")
	for i, part := range strings.Split(strings.ReplaceAll(t.verbatim(), `\$`, formulaEnd), "$") {
		if i%2 == 0 {
			items = append(items, tag("mtext", "", styled(strings.ReplaceAll(plain.Replace(part), formulaEnd, "$"), font)))
			continue
		}
		inner := &tex{rest: part, depth: t.depth}
		if items = append(items, inner.table("", "")); inner.failed {
			return t.fail()
		}
	}
	return tag("mrow", "", items...)
}

func (t *tex) environment(name string) string {
	attributes := `displaystyle="false"`
	fences := lookUp(" pmatrix=(,) bmatrix=[,] Bmatrix={,} vmatrix=|,| Vmatrix=‖,‖ cases={, matrix=, smallmatrix=, array=, ", name)
	switch {
	case among(" align aligned alignat flalign split ", name):
		attributes = `displaystyle="true" class="aligned"`
	case among(" equation displaymath gather gathered multline eqnarray ", name):
		attributes = ""
	case name == "cases":
		attributes = `class="flush"`
	case fences == "":
		return t.fail()
	}
	if name == "array" || name == "alignat" {
		t.verbatim() // its columns
	}
	body := t.table(`\end`, attributes)
	t.verbatim()
	left, right, _ := strings.Cut(fences, ",")
	return tag("mrow", "", fence(left), body, fence(right))
}

// styled escapes a text in one of Unicode's mathematical alphabets, as browsers have no other way to choose them.
func styled(text, font string) string {
	capital, digit, exceptions := rune(0), rune(0), ""
	switch font {
	case "bf":
		capital, digit = '𝐀', '𝟎'
	case "bb":
		capital, digit, exceptions = '𝔸', '𝟘', " C=ℂ H=ℍ N=ℕ P=ℙ Q=ℚ R=ℝ Z=ℤ "
	case "cal":
		capital, exceptions = '𝒜', " B=ℬ E=ℰ F=ℱ H=ℋ I=ℐ L=ℒ M=ℳ R=ℛ e=ℯ g=ℊ o=ℴ "
	case "frak":
		capital, exceptions = '𝔄', " C=ℭ H=ℌ I=ℑ R=ℜ Z=ℨ "
	case "sf":
		capital, digit = '𝖠', '𝟢'
	case "tt":
		capital, digit = '𝙰', '𝟶'
	default:
		return escape(text)
	}
	return escape(strings.Map(func(r rune) rune {
		switch other := []rune(lookUp(exceptions, string(r))); {
		case len(other) > 0:
			return other[0]
		case 'A' <= r && r <= 'Z':
			return capital + r - 'A'
		case 'a' <= r && r <= 'z':
			return capital + 26 + r - 'a'
		case '0' <= r && r <= '9':
			return cmp.Or(digit, '0') + r - '0'
		case 'α' <= r && r <= 'ω' && font == "bf":
			return '𝛂' + r - 'α'
		}
		return r
	}, text))
}
