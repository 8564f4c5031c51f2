package hub

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
)

// maxListedModels bounds the choices that a fault names.
const maxListedModels = 40

// ErrSeveralModels is the cause of the fault for GGUF files among which nothing chooses.
var ErrSeveralModels = errors.New("several GGUF models")

// splitPattern matches the names that llama-gguf-split gives.
var splitPattern = regexp.MustCompile(`^(.*)-(\d{5})-of-(\d{5})(\.(?i:gguf))$`)

// IsGGUF reports whether a name is that of a GGUF file.
func IsGGUF(name string) bool { return strings.EqualFold(path.Ext(name), ".gguf") }

// cutTag takes apart "owner/name:Q4_K_M", as llama.cpp and Ollama name one GGUF model of a repo.
func cutTag(text string) (repo, tag string) {
	i := strings.LastIndexAny(text, ":/")
	if i < 0 || text[i] != ':' || !strings.Contains(strings.Replace(text[:i], "://", "", 1), "/") {
		return text, ""
	}
	return text[:i], text[i+1:]
}

// ChooseGGUF returns the files of the checkpoint's GGUF model, and pins File to the first. It returns
// nil for a checkpoint that is to be read as safetensors.
func (c *Checkpoint) ChooseGGUF() ([]model.File, error) {
	listing := c.Source.Files()
	if r, onHub := c.Source.(*remote); onHub {
		listing = r.tree()
	}
	files, err := ChooseGGUF(listing, c.File)
	if len(files) > 0 {
		c.File = files[0].Name
	}
	return files, err
}

// ChooseGGUF returns the file, or the parts in order, of the GGUF model that wanted names: by its path, by its
// file's name or by a word of that, such as Q4_K_M. If nothing is wanted, safetensors go first, and for them it
// returns nil. A nil listing stands for a folder that cannot be listed.
func ChooseGGUF(listing []model.File, wanted string) ([]model.File, error) {
	if listing == nil && IsGGUF(wanted) {
		return partsOf(wanted, nil)
	}
	models := ggufModels(listing)
	if wanted == "" && (len(models) == 0 || holdsSafetensors(listing)) {
		return nil, nil
	}
	matches := matching(models, wanted)
	switch {
	case len(matches) == 1:
		return partsOf(matches[0], listing)
	case len(matches) > 1:
		return nil, fault.New(fault.InvalidInput, "There are %d GGUF models to choose from: %s.", len(matches), describeModels(matches, listing)).
			WithHint("Name one as ggufFile (--gguf). A word of its name will do, such as its quantization.").WithCause(ErrSeveralModels).At(FieldFile)
	}
	missing := fault.New(fault.FileNotFound, "There is no GGUF model %.80q.", wanted).At(FieldFile)
	switch {
	case listing == nil:
		return nil, missing.WithHint("The Hub's mirror lists no files, so give the file's whole name.")
	case len(models) == 0:
		return nil, missing.WithHint("The folder holds none: leave ggufFile (--gguf) out.")
	}
	return nil, missing.WithHint("There are: %s.", describeModels(models, listing))
}

func holdsSafetensors(listing []model.File) bool {
	return slices.ContainsFunc(listing, func(file model.File) bool {
		return slices.Contains([]string{"model.safetensors", "model.safetensors.index.json", "adapter_model.safetensors"}, file.Name)
	})
}

// ggufModels names each model by its first file. Image projectors and importance matrices share the format, and are none.
func ggufModels(listing []model.File) []string {
	var models []string
	for _, file := range listing {
		name := strings.ToLower(path.Base(file.Name))
		if IsGGUF(name) && !strings.Contains(name, "mmproj") && name != "imatrix.gguf" && !strings.HasSuffix(name, ".imatrix.gguf") {
			models = append(models, firstPart(file.Name))
		}
	}
	slices.Sort(models)
	return slices.Compact(models)
}

func firstPart(name string) string {
	return splitPattern.ReplaceAllString(name, "${1}-00001-of-${3}${4}")
}

// matching returns the models that fit wanted in the most exact way that any does.
func matching(models []string, wanted string) []string {
	if wanted == "" {
		return models
	}
	wanted = firstPart(wanted)
	// An underscore does not end a word, or Q4_K would also mean Q4_K_M.
	word := regexp.MustCompile(`(?i)(^|[-./_])` + regexp.QuoteMeta(strings.ToValidUTF8(wanted, "?")) + `($|[-./])`)
	for _, fits := range []func(string) bool{
		func(name string) bool { return name == wanted },
		func(name string) bool { return path.Base(name) == wanted },
		word.MatchString,
	} {
		found := slices.DeleteFunc(slices.Clone(models), func(name string) bool { return !fits(name) })
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

// partsOf returns all the files of the model that the named one belongs to.
func partsOf(name string, listing []model.File) ([]model.File, error) {
	sizes := map[string]int64{}
	for _, file := range listing {
		sizes[file.Name] = file.Size
	}
	names := []string{name}
	if split := splitPattern.FindStringSubmatch(name); split != nil {
		count, _ := strconv.Atoi(split[3]) // It is five digits.
		names = make([]string, max(count, 1))
		for i := range names {
			names[i] = fmt.Sprintf("%s-%05d-of-%s%s", split[1], i+1, split[3], split[4])
		}
	}
	files := make([]model.File, len(names))
	for i, name := range names {
		size, listed := sizes[name]
		if listing == nil {
			size = -1
		} else if !listed {
			return nil, fault.New(fault.FileNotFound, "The split model lacks its part %s.", name).WithHint("Put all %d parts in one folder.", len(names)).At(FieldFile)
		}
		files[i] = model.File{Name: name, Size: size}
	}
	return files, nil
}

func describeModels(models []string, listing []model.File) string {
	sizes := map[string]int64{}
	for _, file := range listing {
		sizes[firstPart(file.Name)] += file.Size
	}
	var described []string
	for _, name := range models[:min(len(models), maxListedModels)] {
		if size := sizes[name]; size > 0 {
			name += " (" + humanize.IBytes(uint64(size)) + ")"
		}
		described = append(described, name)
	}
	if len(models) > maxListedModels {
		described = append(described, "and more")
	}
	return strings.Join(described, ", ")
}

// tree lists the checkpoint's folder with all below it: large quantizations lie in folders of their own.
func (r *remote) tree() []model.File {
	if r.files == nil {
		return nil
	}
	files := []model.File{}
	for name, want := range r.files {
		if inside, ok := strings.CutPrefix(name, r.ref.Subfolder+"/"); ok || r.ref.Subfolder == "" {
			files = append(files, model.File{Name: inside, Size: want.size})
		}
	}
	slices.SortFunc(files, func(a, b model.File) int { return strings.Compare(a.Name, b.Name) })
	return files
}

// ggufWitness returns a GGUF file by which access can be proved, unless a checkpoint in another folder is the likelier aim.
func (r *remote) ggufWitness() (name string, found bool) {
	if r.files == nil {
		return r.ref.File, IsGGUF(r.ref.File)
	}
	tree := r.tree()
	i := slices.IndexFunc(tree, func(file model.File) bool { return IsGGUF(file.Name) })
	if i < 0 || (r.ref.File == "" && len(r.checkpointFolders()) > 0) {
		return "", false
	}
	return tree[i].Name, true
}
