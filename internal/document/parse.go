package document

// Parse takes text, such as an older version, for the notebook's. The result is only for reading.
// Its stamps are those in the text, as the workspace's store has only the present version's.
func (r Ref) Parse(text []byte) (*Document, error) {
	if err := r.checkSize(int64(len(text))); err != nil {
		return nil, err
	}
	r.textOnly = true
	doc, err := r.parse(text)
	if err != nil && (r.NamesScript() || isScript(r.named)) {
		doc, err = r.parseOlderScript(text)
	}
	return doc, r.Explain(err)
}
