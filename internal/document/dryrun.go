package document

// These serve Ref.Check and Ref.DryRun, through which an approval refuses a notebook and previews an edit.

func (d *Document) check(writing bool) error {
	if d.Check == nil {
		return nil
	}
	return d.Check(d, writing)
}

func (r Ref) dryRun(change func(*Document) error) error {
	before, err := r.Open()
	if err != nil {
		return err
	}
	after, err := before.Copy()
	if err == nil {
		err = change(after)
	}
	if err == nil {
		r.DryRun(before, after)
	}
	return r.Explain(err)
}
