namespace PvsPortal
{
    using System;
    using System.Collections.Generic;
    using System.IO;
    using System.Linq;
    using System.Text;

    // Writes a volume's file list, in the format of portal/formats/filelist.py. Memory holds only
    // the distinct descriptors, and the names of the folders on the way to the current one.
    internal sealed class Listing
    {
        const int DeepestFolder = 512, LinesPerPiece = 32, LargestPiece = 65536, LogEvery = 50000;
        static readonly Encoding Utf8 = new UTF8Encoding(false);

        readonly Dictionary<string, string> ids = new Dictionary<string, string>(); // by base64
        readonly Wire wire;
        readonly TextWriter lines;
        int count;

        Listing(Wire wire, TextWriter lines)
        {
            this.wire = wire;
            this.lines = lines;
        }

        public static Digest Write(Volume volume, string file, Wire wire)
        {
            string entries = file + ".entries";
            Listing listing;
            using (var lines = new StreamWriter(entries, false, Utf8))
            {
                listing = new Listing(wire, lines);
                listing.Visit("", FileState.Folder, 0, purpose => volume.Open("\\", purpose));
            }
            wire.Log("Listed " + listing.count + " files and folders");
            var descriptors = listing.ids.Select(pair => "#" + pair.Value + "\t" + pair.Key)
                .OrderBy(line => line, StringComparer.Ordinal);
            return WritePieces(descriptors.Concat(File.ReadLines(entries, Utf8)), file);
        }

        // A piece ends where a name says so, not a count, so a new file moves no other boundary.
        static Digest WritePieces(IEnumerable<string> lines, string file)
        {
            var digest = new Digest();
            var piece = new StringBuilder();
            using (var output = File.Create(file))
            {
                Action cut = () =>
                {
                    byte[] bytes = Utf8.GetBytes(piece.ToString());
                    output.Write(bytes, 0, bytes.Length);
                    digest.Add(bytes, bytes.Length);
                    digest.AddPiece(bytes, 0, bytes.Length);
                    piece.Clear();
                };
                foreach (string line in lines)
                {
                    piece.Append(line).Append('\n');
                    if (EndsPiece(line) || piece.Length >= LargestPiece) cut();
                }
                if (piece.Length > 0) cut();
            }
            return digest.Finish();
        }

        static bool EndsPiece(string line)
        {
            uint hash = 2166136261; // FNV-1a, whose upper bits mix best
            for (int i = 0; line[i] != '\t'; i++) hash = unchecked((hash ^ line[i]) * 16777619);
            return (hash >> 8) % LinesPerPiece == 0;
        }

        static int ByName(KeyValuePair<string, uint> one, KeyValuePair<string, uint> other)
        {
            int order = StringComparer.OrdinalIgnoreCase.Compare(one.Key, other.Key);
            return order != 0 ? order : string.CompareOrdinal(one.Key, other.Key);
        }

        // What cannot be read is listed all the same, with its error.
        void Visit(string path, uint attributes, int depth, Func<Purpose, Entry> open)
        {
            var state = new FileState { Attributes = attributes, Security = new byte[0] };
            var children = new List<KeyValuePair<string, uint>>();
            string streams = "", reparse = "";
            int error = 0;
            Entry entry = null;
            try
            {
                entry = open(state.IsFolder ? Purpose.Read : Purpose.Inspect);
                if (entry == null) throw new Surprise("it vanished", Surprise.NotFound);
                FileState found = entry.Describe();
                found.Security = entry.ReadSecurity();
                state = found;
                streams = Text.Escape(entry.ReadStreams());
                if (state.IsReparsePoint) reparse = Convert.ToBase64String(entry.ReadReparseData());
                else if (state.IsFolder && depth == DeepestFolder) error = Surprise.PathTooLong;
                else if (state.IsFolder) children = entry.List();
            }
            catch (Surprise surprise)
            {
                error = surprise.Code;
            }
            using (entry)
            {
                lines.Write(FormatLine(path, state, error, streams, reparse));
                if (++count % LogEvery == 0) wire.Log("Listing files: " + count + " so far");
                children.Sort(ByName);
                foreach (var child in children)
                {
                    string name = child.Key;
                    Func<Purpose, Entry> openChild = purpose => entry.Open(name, purpose);
                    Visit(path + "\\" + Text.Escape(name), child.Value, depth + 1, openChild);
                }
            }
        }

        string FormatLine(string path, FileState state, int error, string streams, string reparse)
        {
            return string.Join(
                "\t", path == "" ? "\\" : path, state.Attributes, state.Size, state.Modified, state.Links,
                IdOf(state.Security), error, streams, reparse, "\n");
        }

        // From its contents, so that it is the same in every listing.
        string IdOf(byte[] descriptor)
        {
            string encoded = Convert.ToBase64String(descriptor), id;
            if (!ids.TryGetValue(encoded, out id))
            {
                ids[encoded] = id = Text.Hex(Digest.Of(descriptor)).Substring(0, 16);
            }
            return id;
        }
    }
}
